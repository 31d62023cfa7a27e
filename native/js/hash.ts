import { addon } from './addon.ts'
import { InvalidUsageError, describeBytes, expectBytes, isBytes } from './arguments.ts'
import { Stage, outsideHeap } from './memory.ts'

const HASH_LENGTH = 32

// Results are written here and copied out, which costs less than giving the addon new arrays.
const staging = outsideHeap(3 * HASH_LENGTH)
const blocks = [0, 1, 2].map(i => staging.subarray(i * HASH_LENGTH, (i + 1) * HASH_LENGTH))
const twoBlocks = staging.subarray(0, 2 * HASH_LENGTH)
const dataStage = new Stage()

export const hash = Object.freeze({
  name: 'SHA256',
  provider: 'aws-lc',
  hashLength: HASH_LENGTH,

  hash (data: Uint8Array): Uint8Array {
    expectBytes('the data to hash', data)
    addon.sha256(dataStage.hold(data), blocks[0])

    const digest = new Uint8Array(blocks[0])
    dataStage.wipe()
    staging.fill(0)

    return digest
  },

  hkdf (chainingKey: Uint8Array, inputKeyMaterial: Uint8Array, count: 2 | 3): Uint8Array[] {
    if (!isBytes(chainingKey) || !isBytes(inputKeyMaterial)) {
      throw new InvalidUsageError(
        `hkdf takes bytes: the chaining key is ${describeBytes(chainingKey)}, and the input ${describeBytes(inputKeyMaterial)}`
      )
    }

    if (count !== 2 && count !== 3) {
      throw new InvalidUsageError('hkdf gives 2 or 3 outputs')
    }

    addon.hkdf(chainingKey, inputKeyMaterial, count === 2 ? twoBlocks : staging)

    const outputs = blocks.slice(0, count).map(block => {
      const output = outsideHeap(HASH_LENGTH)
      output.set(block)

      return output
    })
    staging.fill(0)

    return outputs
  }
})
