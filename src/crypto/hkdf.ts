import { hmac } from '@noble/hashes/hmac.js'
import type { Hash } from '../noise/primitives.ts'
import type { CHash } from '@noble/hashes/utils.js'

/** What noble's HMAC needs of a hash function. */
export type HmacHash = Pick<CHash, 'create' | 'outputLen' | 'blockLen'>

/**
 * HKDF as section 4.3 of Noise chains it from an HMAC, here noble's. The libraries' own
 * HKDFs, and node:crypto's HMAC, take longer to set up than to run.
 */
export function hkdfOn (hash: HmacHash): Hash['hkdf'] {
  const { outputLen } = hash
  const recycled = recycling(hash)
  const tempKey = new Uint8Array(outputLen)
  const input = new Uint8Array(outputLen + 1)
  const output = input.subarray(0, outputLen)
  const counter = input.subarray(outputLen)
  let spare: ReturnType<typeof hmac.create> | undefined

  return (chainingKey, inputKeyMaterial, count) => {
    const outputs: Uint8Array[] = []

    hmac.create(recycled, chainingKey).update(inputKeyMaterial).digestInto(tempKey)
    const keyed = hmac.create(recycled, tempKey)

    for (let i = 1; i <= count; i++) {
      // A digest wipes its state, so all but the last are made from a copy.
      const state = i === count ? keyed : spare = keyed._cloneInto(spare)

      counter[0] = i
      state.update(i === 1 ? counter : input).digestInto(output)
      outputs.push(inputKeyMaterial.length === 0 ? outsideHeap(output) : new Uint8Array(output))
    }

    tempKey.fill(0)
    input.fill(0)

    return outputs
  }
}

/**
 * For the keys of Split (5.2), which last. An array with a buffer of its own is slower to
 * make, but no collector moves it and leaves a copy that can't be wiped.
 */
function outsideHeap (key: Uint8Array): Uint8Array {
  const copy = new Uint8Array(new ArrayBuffer(key.length))
  copy.set(key)

  return copy
}

/** Making a hash state costs more than using it. An HMAC has at most three at once, and wipes each. */
export function recycling (hash: HmacHash): CHash {
  const { outputLen, blockLen } = hash
  const blank = hash.create()
  const states = [hash.create(), hash.create(), hash.create()]
  let made = 0

  return Object.assign(() => {}, { outputLen, blockLen, create: () => blank._cloneInto(states[made++ % 3]) }) as unknown as CHash
}
