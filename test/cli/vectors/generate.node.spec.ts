import { hkdfSync } from 'node:crypto'
import { readFileSync } from 'node:fs'
import { fileURLToPath } from 'node:url'
import { expect } from 'aegir/chai'
import { listPatterns } from '../../../src/noise.ts'
import { generated, namesOfEveryKind, output, verify } from '../run.ts'

describe('noise-hfs vectors generate', () => {
  it('writes vectors that verify, for every kind of name', async () => {
    const names = namesOfEveryKind()

    expect(await verify(await output('vectors', 'generate', ...names))).to.deep.equal({ code: 0, stdout: `standard input: ${names.length} passed\n`, stderr: '' })
  })

  it('depends on the seed and the name alone', async () => {
    const withSeed = async (...seed: string[]): Promise<string> => output('vectors', 'generate', 'XXhfs', ...seed)

    expect(await withSeed('--seed', 'ab')).to.equal(await withSeed('--seed=AB'))
    expect(await withSeed('--seed', 'ab')).to.not.equal(await withSeed('--seed', 'ab00'))
    expect(await withSeed()).to.not.equal(await withSeed())
    expect((await generated('NN', 'pqXX'))[1]).to.deep.equal((await generated('Noise_pqXX_MLKEM768_ChaChaPoly_SHA256'))[0])
  })

  it('derives inputs as vectors/README.md says', async () => {
    const [vector] = await generated('XXhfs+psk3')
    const derive = (label: string, length: number): string => Buffer.from(hkdfSync('sha256', Uint8Array.of(1), '', `${vector.protocol_name} ${label}`, length)).toString('hex')

    expect(vector).to.deep.include({
      resp_prologue: derive('prologue', 8),
      init_static: derive('init_static', 32),
      init_kem_ephemeral: derive('init_kem_ephemeral', 64),
      resp_kem_coins: [derive('resp_kem_coins 1', 32)],
      resp_psks: [derive('psks 1', 32)]
    })
    expect(vector.messages[1].payload).to.equal(derive('payload 2', 18))
  })
})

describe("the project's vectors", () => {
  const { postQuantum, hybrid, hybridAuth } = listPatterns()

  for (const [name, patterns, count] of [['pqnoise', postQuantum, 13], ['hfs', hybrid, 35], ['hybrid', hybridAuth, 12]] as const) {
    const file = fileURLToPath(new URL(`../../../vectors/${name}.json`, import.meta.url))

    it(`in ${name}.json are what seed 00 gives`, async () => {
      expect(await output('vectors', 'generate', ...patterns, '--seed', '00')).to.equal(readFileSync(file, 'utf8'))
    })

    it(`in ${name}.json verify`, async () => {
      expect(await output('vectors', 'verify', file)).to.equal(`${file}: ${count} passed\n`)
    })
  }
})
