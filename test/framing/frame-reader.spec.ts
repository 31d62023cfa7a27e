import { expect } from 'aegir/chai'
import { FrameReader } from '../../src/framing/frame-reader.ts'
import { framed, patterned } from '../fixtures/bytes.ts'

/** The lengths of the arrays that `action` makes. */
function allocationsOf (action: () => void): number[] {
  const original = Uint8Array
  const lengths: number[] = []

  globalThis.Uint8Array = new Proxy(original, {
    construct: (Bytes, [length]) => {
      lengths.push(length)

      return new Bytes(length)
    }
  })

  try {
    action()
  } finally {
    globalThis.Uint8Array = original
  }

  return lengths
}

describe('the memory of a frame that arrives in pieces', () => {
  const message = patterned(65_535)
  const wire = framed(message)

  for (const step of [1, 3, 1460, 40_000]) {
    it(`follows what has arrived, and is linear in all, with pieces of ${step}`, () => {
      const reader = new FrameReader()
      let total = 0
      let read
      const readOn = (): void => { read = reader.next() }

      for (let arrived = step; arrived < wire.length + step; arrived += step) {
        reader.push(wire.subarray(arrived - step, arrived))

        for (const length of allocationsOf(readOn)) {
          expect(length).to.be.at.most(4 * arrived)
          total += length
        }
      }

      expect(read).to.equalBytes(message)
      expect(total).to.be.within(message.length, 2.5 * message.length)
    })
  }

  it('is used again on request, until the input stops between two frames', () => {
    const reader = Object.assign(new FrameReader(), { reusesMemory: true })
    const read = (...chunks: Uint8Array[]): ArrayBufferLike | undefined => {
      chunks.forEach(chunk => { reader.push(chunk) })

      return reader.next()?.buffer
    }
    const first = read(wire.subarray(0, 100), wire.subarray(100))

    expect(read(wire.subarray(0, 100))).to.equal(undefined)
    expect(read(wire.subarray(100))).to.equal(first)
    expect(read()).to.equal(undefined)
    expect(read(wire.subarray(0, 100), wire.subarray(100))).to.be.instanceOf(ArrayBuffer).and.not.equal(first)
  })
})
