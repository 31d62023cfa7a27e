import { hmac } from '@noble/hashes/hmac.js'
import { InvalidUsageError } from '../errors.ts'
import { describeBytes, inThisRealm, isBytes, outsideHeap } from '../noise/bytes.ts'
import type { Hash } from '../noise/primitives.ts'
import type { CHash } from '@noble/hashes/utils.js'

/** A library's HMAC, which writes the MAC to `out`. */
export type Hmac = (key: Uint8Array, data: Uint8Array, out: Uint8Array) => void

export function nobleHmac (hash: CHash): Hmac {
  return (key, data, out) => { hmac.create(hash, key).update(data).digestInto(out) }
}

/** HKDF as section 4.3 of Noise chains it. The libraries' own HKDFs leave copies of the secrets that can't be wiped. */
export function hkdfFrom (mac: Hmac, hashLength: number): Hash['hkdf'] {
  const tempKey = outsideHeap(hashLength)
  const input = outsideHeap(hashLength + 1)
  const counter = input.subarray(hashLength)

  return (chainingKey, inputKeyMaterial, count) => {
    if (!isBytes(chainingKey) || !isBytes(inputKeyMaterial)) {
      throw new InvalidUsageError(
        `hkdf takes bytes: the chaining key is ${describeBytes(chainingKey)}, and the input ${describeBytes(inputKeyMaterial)}`
      )
    }

    const outputs: Uint8Array[] = []

    try {
      mac(inThisRealm(chainingKey), inThisRealm(inputKeyMaterial), tempKey)

      for (let i = 0; i < count; i++) {
        counter[0] = i + 1
        outputs.push(outsideHeap(hashLength))
        mac(tempKey, i === 0 ? counter : input, outputs[i])
        input.set(outputs[i])
      }

      return outputs
    } catch (err) {
      outputs.forEach(output => output.fill(0))
      throw err
    } finally {
      tempKey.fill(0)
      input.fill(0)
    }
  }
}
