import { existsSync } from 'node:fs'
import { expect } from 'aegir/chai'
import { MAX_FILE_BYTES, readVectorFile } from '../../../src/vectors/file.ts'
import { expectMistake, generated, output, run, verify } from '../run.ts'

const MILLION = 1_000_000

describe("the limits of noise-hfs's vector commands", () => {
  it('take a file of the largest size, and not a byte more', async () => {
    const largest = (await output('vectors', 'generate', 'NN')).padEnd(MAX_FILE_BYTES)

    expect(await verify(largest)).to.include({ code: 0 })
    expectMistake(await verify(`${largest} `), 'larger than the limit of 32 MiB')
  })

  it('stop reading an input that has no end', async () => {
    const chunk = new Uint8Array(2 ** 20)
    let chunks = 0

    async function * endless (): AsyncGenerator<Uint8Array> {
      for (;;) {
        chunks++
        yield chunk
      }
    }

    await expect(readVectorFile(endless())).to.eventually.be.rejectedWith('32 MiB')
    expect(chunks).to.equal(33)
  })

  it('stop reading a device', async function () {
    if (!existsSync('/dev/zero')) {
      this.skip()
    }

    expectMistake(await run(['vectors', 'verify', '/dev/zero']), '/dev/zero: the file is larger than the limit')
  })

  const refused: Array<[string, () => string]> = [
    ['has 1000001 vectors, and the limit is 10000', () => `{"vectors":[${'{},'.repeat(MILLION)}{}]}`],
    ['has 10001 vectors, and the limit is 10000', () => `{"vectors":[${'{},'.repeat(10_000)}{}]}`],
    ['Unexpected end of JSON input', () => `{"vectors":\n${'['.repeat(MILLION)}`],
    ['the list must be inside an object', () => `${'['.repeat(MILLION)}${']'.repeat(MILLION)}`],
    [`"${'x'.repeat(40)}"... is not a known field`, () => `{"${'x'.repeat(MILLION)}":1}`],
    ['"vectors" must be a list, and is a string', () => `{"vectors":"${'\\n'.repeat(8 * MILLION)}"}`],
    ['the file is not JSON', () => `${']'.repeat(MILLION)}${'['.repeat(MILLION)}`]
  ]

  for (const [cause, text] of refused) {
    it(`refuse a file, saying: ${cause}`, async () => {
      const result = await verify(text())

      expectMistake(result, cause)
      expect(result.stderr).to.have.lengthOf.below(200)
    })
  }

  it('run no vector that has a deeply nested value, in any field', async () => {
    const [vector] = await generated('XXfallback')
    const nested = `${'['.repeat(MILLION / 10)}${']'.repeat(MILLION / 10)}`

    for (const field of [...Object.keys(vector), 'name', 'dh', 'fallback_pattern', 'init_psks']) {
      const { code, stdout } = await verify(JSON.stringify({ vectors: [{ ...vector, [field]: 'NESTED' }] }).replace('"NESTED"', nested))

      expect(code, field).to.equal(1)
      expect(stdout, field).to.match(/^NOT RUN [ -~]{1,200}, and is a list\n/)
    }
  })

  it('take 255 items in a list of keys, and not one more', async () => {
    const [vector] = await generated('NN')
    const file = (field: string, items: number): string => JSON.stringify({ vectors: [{ ...vector, [field]: Array(items).fill('') }] })

    expect(await verify(file('init_kem_coins', 255))).to.include({ code: 0 })

    for (const field of ['init_kem_coins', 'resp_psks']) {
      const { code, stdout } = await verify(file(field, 256))

      expect(code).to.equal(1)
      expect(stdout).to.include(`${field} lists 256 items, and the limit is 255`)
    }
  })

  for (const field of ['protocol_name', 'pattern', 'dh', 'cipher', 'hash', 'fallback_pattern', 'init_prologue']) {
    it(`quote little of a long ${field}, as plain text`, async () => {
      const [vector] = await generated('XXfallback')

      for (const text of ['_'.repeat(MILLION), '\x1b\u202e'.repeat(MILLION / 10), '\u202e'.repeat(255)]) {
        const { code, stdout } = await verify(JSON.stringify({ vectors: [{ ...vector, [field]: text }] }))

        expect(code).to.equal(1)
        expect(stdout).to.match(/^NOT RUN [ -~]{1,600}\nstandard input: 0 passed, 1 not run\n$/)
      }
    })
  }

  it('quote little of a long argument', async () => {
    const long = '\x1bx'.repeat(50_000)
    const commands = [
      [long], ['list', long], ['list', `--${long}`], ['explain', long], ['vectors', 'verify', long],
      ['vectors', 'generate', long], ['vectors', 'generate', 'NN', '--seed', long]
    ]

    for (const args of commands) {
      const { code, stderr } = await run(args)

      expect(code).to.equal(2)
      expect(stderr).to.match(/^noise-hfs: [ -~]{1,810}\n$/)
    }
  })

  it('generate no more vectors than verify takes', async () => {
    expectMistake(await run(['vectors', 'generate', ...Array(10_001).fill('NN')]), 'limit of 10000 vectors')
  })
})
