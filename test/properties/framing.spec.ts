import { expect } from 'aegir/chai'
import * as fc from 'fast-check'
import { Uint8ArrayList } from 'uint8arraylist'
import { equals } from 'uint8arrays/equals'
import { loadCipher } from '../../src/crypto/index.ts'
import { FrameReader } from '../../src/framing/frame-reader.ts'
import { FrameWriter } from '../../src/framing/frame-writer.ts'
import { CipherState } from '../../src/noise/cipher-state.ts'
import { SplitKeys } from '../../src/noise/transport-state.ts'
import { endOfTurn } from '../fixtures/async.ts'
import { concat, framed, patterned } from '../fixtures/bytes.ts'
import { check } from './check.ts'

const MAX_PLAINTEXT = 65_504
const SOURCE = patterned(6 * 65_536 * 2)

/** Cuts `bytes` into pieces of the given sizes, over and over. */
function cut (bytes: Uint8Array, sizes: number[]): Uint8Array[] {
  const chunks = []

  for (let offset = 0, i = 0; offset < bytes.length; offset += chunks[i++].length) {
    // Past a few thousand pieces, more would only take time.
    chunks.push(bytes.subarray(offset, i > 3000 ? undefined : offset + sizes[i % sizes.length]))
  }

  return chunks
}

describe('FrameReader', () => {
  const length = fc.oneof({ weight: 12, arbitrary: fc.nat(300) }, { weight: 1, arbitrary: fc.constantFrom(0, 255, 256, 32_768, 65_535) })
  const sizes = fc.array(fc.oneof(fc.nat(3), fc.nat(700)), { minLength: 1 }).filter(sizes => sizes.some(size => size > 0))

  it('returns the whole messages, and accounts for every other byte, however it is fed and read', async () => {
    await check(300, fc.tuple(fc.array(length), sizes, fc.nat(400), fc.constantFrom(1, 2, 5, 2500), fc.boolean()), ([lengths, sizes, missing, readEvery, reusesMemory]) => {
      const messages = lengths.map((length, i) => SOURCE.subarray(i, i + length))
      const whole = concat(messages.map(framed))
      const input = whole.slice(0, Math.max(0, whole.length - missing))
      const reader = Object.assign(new FrameReader(), { reusesMemory })
      const read: Uint8Array[] = []
      const chunks = cut(input, sizes)
      let unread = 0

      for (const [i, chunk] of chunks.entries()) {
        reader.push(chunk)
        unread += chunk.length

        if (i % readEvery === 0 || i === chunks.length - 1) {
          for (let message; (message = reader.next()) != null; unread -= 2 + message.length) {
            read.push(reusesMemory ? message.slice() : message)
          }
        }

        if (reader.queuedBytes + reader.partialBytes !== unread) {
          expect.fail(`after chunk ${i}, ${unread} bytes are unread`)
        }
      }

      expect(read.every((message, i) => equals(message, messages[i]))).to.be.true()
      expect(reader.queuedChunks).to.equal(0)
      expect(reader.partialBytes).to.be.below(2 + (lengths[read.length] ?? 0))
      expect(reader.announcedLength).to.equal(unread >= 2 ? lengths[read.length] : undefined)
      expect(equals(input, whole.subarray(0, input.length)), 'the input is unchanged').to.be.true()
    })
  })
})

describe('FrameWriter', () => {
  const nearFull = fc.integer({ min: MAX_PLAINTEXT - 2, max: MAX_PLAINTEXT + 2 })
  const chunkLengths = fc.array(fc.oneof(fc.nat(3), fc.nat(300), fc.nat(70_000), nearFull, fc.constant(2 * MAX_PLAINTEXT)), { minLength: 1, maxLength: 5 })
  const turns = fc.array(fc.tuple(chunkLengths, fc.constantFrom('one write', 'one list', 'a write for each', 'a microtask for each')), { minLength: 1, maxLength: 3 })

  it('makes the fewest frames of a turn, with one more after a lone write, and needs no chunk after its write', async () => {
    const cipher = await loadCipher('ChaChaPoly')
    const split = (): CipherState[] => [1, 2].map(seed => new CipherState(cipher, patterned(32, seed)))
    const [sender, receiver] = [new SplitKeys(split(), 'initiator'), new SplitKeys(split(), 'responder')]

    await check(100, turns, async turns => {
      const frames: Uint8Array[] = []
      const errors: Error[] = []
      const writer = new FrameWriter(sender, { sendFrames: chunks => frames.push(...chunks), onFlushError: err => errors.push(err) })
      let wasAlone = false

      for (const [lengths, how] of turns) {
        const total = lengths.reduce((sum, length) => sum + length)
        const data = SOURCE.slice(0, total)
        const chunks = how === 'one write' ? [data] : cut(data, lengths)
        const writes = how === 'one list' ? [new Uint8ArrayList(...chunks)] : chunks
        const atOnce: number = wasAlone && writes[0]?.byteLength < MAX_PLAINTEXT ? writes[0].byteLength : 0

        wasAlone = writes.length === 0 ? wasAlone : writes.length === 1 && total < MAX_PLAINTEXT

        for (const write of writes) {
          writer.write(write)
          expect(frames.length).to.be.at.least(Math.sign(atOnce))
          expect(writer.gatheredBytes).to.be.below(MAX_PLAINTEXT)

          for (const chunk of write instanceof Uint8Array ? [write] : write) {
            expect(equals(chunk, SOURCE.subarray(chunk.byteOffset, chunk.byteOffset + chunk.length)), 'the input is unchanged').to.be.true()
            chunk.fill(0)
          }

          if (how === 'a microtask for each') {
            await Promise.resolve()
          }
        }

        await endOfTurn()
        const sent = frames.splice(0)

        expect([errors, writer.gatheredBytes]).to.deep.equal([[], 0])
        expect(sent).to.have.lengthOf(Math.sign(atOnce) + Math.ceil((total - atOnce) / MAX_PLAINTEXT))
        expect(sent.map(frame => frame[0] * 256 + frame[1])).to.deep.equal(sent.map(frame => frame.length - 2))
        expect(equals(concat(sent.map(frame => receiver.decrypt(frame.subarray(2)))), SOURCE.subarray(0, total))).to.be.true()
      }
    })
  })
})
