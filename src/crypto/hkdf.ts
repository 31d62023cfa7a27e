import { describeBytes, isBytes, outsideHeap } from '../noise/bytes.ts'
import { InvalidUsageError } from '../noise/errors.ts'
import type { Hash } from '../noise/primitives.ts'

/** Keys a library's HMAC. The result writes a MAC to `out` at each call, and forgets the key at the `last`. */
export type Hmac = (key: Uint8Array) => (data: Uint8Array, out: Uint8Array, last: boolean) => void

/** HKDF as section 4.3 of Noise chains it. The libraries' own HKDFs are slower to set up, and node:crypto's keeps a copy of the secret. */
export function hkdfFrom (hmac: Hmac, hashLength: number): Hash['hkdf'] {
  const tempKey = outsideHeap(hashLength)
  const input = outsideHeap(hashLength + 1)
  const counter = input.subarray(hashLength)

  return (chainingKey, inputKeyMaterial, count) => {
    if (!isBytes(chainingKey) || !isBytes(inputKeyMaterial)) {
      throw new InvalidUsageError(`hkdf takes bytes: the chaining key is ${describeBytes(chainingKey)}, and the input ${describeBytes(inputKeyMaterial)}`)
    }

    const outputs: Uint8Array[] = []

    hmac(chainingKey)(inputKeyMaterial, tempKey, true)
    const expand = hmac(tempKey)

    for (let i = 0; i < count; i++) {
      counter[0] = i + 1
      outputs.push(outsideHeap(hashLength))
      expand(i === 0 ? counter : input, outputs[i], i === count - 1)
      input.set(outputs[i])
    }

    tempKey.fill(0)
    input.fill(0)

    return outputs
  }
}
