import { Readable } from 'node:stream'
import { expect } from 'aegir/chai'
import { main } from '../../src/cli/main.ts'
import { listPatterns, patternFromName } from '../../src/noise.ts'

export interface Run {
  code: number
  stdout: string
  stderr: string
}

/** Runs the command in this process. */
export async function run (args: string[], input: string | Uint8Array = '', colour = false): Promise<Run> {
  let stdout = ''
  let stderr = ''

  const code = await main(args, {
    colour,
    input: () => Readable.from([Buffer.from(input)]),
    print: text => { stdout += `${text}\n` },
    printError: text => { stderr += `${text}\n` }
  })

  return { code, stdout, stderr }
}

/** The output of a run that must succeed. */
export async function output (...args: string[]): Promise<string> {
  const { code, stdout, stderr } = await run(args)
  expect({ code, stderr }).to.deep.equal({ code: 0, stderr: '' })

  return stdout
}

export async function generated (...names: string[]): Promise<any[]> {
  return JSON.parse(await output('vectors', 'generate', ...names, '--seed', '01')).vectors
}

export async function verify (file: string | Uint8Array): Promise<Run> {
  return run(['vectors', 'verify', '-'], file)
}

export function expectMistake ({ code, stdout, stderr }: Run, cause: string): void {
  expect({ code, stdout }).to.deep.equal({ code: 2, stdout: '' })
  expect(stderr).to.match(/^noise-hfs: [^\n]+\n$/).and.include(cause)
}

/** Every base pattern, every fallback that the engine takes, and psk forms of each kind. */
export function namesOfEveryKind (): string[] {
  const fallbacks = listPatterns().classical
    .filter(name => ['e', 'e,s'].includes(patternFromName(name).messages[0].join()))
    .map(name => `${name}fallback`)

  return [
    ...Object.values(listPatterns()).flat(),
    ...fallbacks,
    'Npsk0', 'Xpsk1', 'XXpsk0+psk3', 'XXhfs+psk3', 'pqXXpsk3', 'pqNpsk1', 'XXfallback+psk0', 'XXpsk2+fallback', 'IXfallback+psk1',
    'Noise_IKhfs_448+M1024_AESGCM_BLAKE2b', 'Noise_pqKK_MLKEM512_AESGCM_SHA512', 'Noise_XXfallback_448_ChaChaPoly_BLAKE2s'
  ]
}
