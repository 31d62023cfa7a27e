import type { Hash } from '../noise/primitives.ts'

/** HKDF as section 4.3 of Noise chains it from a library's HMAC. The libraries' own HKDFs take longer to set up than to run. */
export function hkdfFrom (hmac: (key: Uint8Array, data: Uint8Array) => Uint8Array, hashLength: number): Hash['hkdf'] {
  const input = new Uint8Array(hashLength + 1)
  const counter = input.subarray(hashLength)

  return (chainingKey, inputKeyMaterial, count) => {
    const tempKey = hmac(chainingKey, inputKeyMaterial)
    const outputs: Uint8Array[] = []

    for (let i = 0; i < count; i++) {
      counter[0] = i + 1
      outputs.push(hmac(tempKey, i === 0 ? counter : input))
      input.set(outputs[i])
    }

    tempKey.fill(0)
    input.fill(0)

    return outputs
  }
}
