import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { closeSync, openSync } from 'node:fs'
import { text } from 'node:stream/consumers'
import { fileURLToPath } from 'node:url'
import { expect } from 'aegir/chai'
import { expectMistake, generated } from './run.ts'
import type { Run } from './run.ts'

const BIN = fileURLToPath(new URL('../../src/cli/bin.ts', import.meta.url))

async function runBin (args: string[], input = '', stdout: 'pipe' | 'closed' | number = 'pipe'): Promise<Run> {
  const child = spawn(process.execPath, [BIN, ...args], {
    env: { ...process.env, FORCE_COLOR: undefined, NODE_NO_WARNINGS: '1' },
    stdio: ['pipe', stdout === 'closed' ? 'pipe' : stdout, 'pipe']
  })

  if (stdout === 'closed') {
    child.stdout.destroy()
  }

  child.stdin.end(input)

  const [[code], out, stderr] = await Promise.all([once(child, 'close'), stdout === 'pipe' ? text(child.stdout) : '', text(child.stderr)])

  return { code, stdout: out, stderr }
}

describe('the noise-hfs process', () => {
  it('writes plain ASCII to a pipe', async () => {
    const { code, stdout } = await runBin(['explain', 'XXhfs'])

    expect(code).to.equal(0)
    expect(stdout).to.match(/^[ -~\n]+$/).and.include('Total: 2480 bytes')
  })

  it('writes more than a pipe holds, and reads it back', async () => {
    const { stdout } = await runBin(['vectors', 'generate', ...Array(10).fill('pqXX')])

    expect(stdout.length).to.be.above(2 * 65536)
    expect(await runBin(['vectors', 'verify', '-'], stdout)).to.deep.equal({ code: 0, stdout: 'standard input: 10 passed\n', stderr: '' })
  })

  it('is quiet when its reader has left', async () => {
    expect(await runBin(['list'], '', 'closed')).to.deep.equal({ code: 0, stdout: '', stderr: '' })
  })

  it('still fails when its reader has left', async () => {
    const file = JSON.stringify({ vectors: [{}, ...await generated('NN'), {}] })

    expect(await runBin(['vectors', 'verify', '-'], file, 'closed')).to.deep.equal({ code: 1, stdout: '', stderr: 'noise-hfs: 2 of 3 vectors did not pass\n' })
  })

  it('says so when its output is lost', async () => {
    const readOnly = openSync(BIN, 'r')

    try {
      expectMistake(await runBin(['vectors', 'generate', 'NN'], '', readOnly), "can't write the output")
    } finally {
      closeSync(readOnly)
    }
  })
})
