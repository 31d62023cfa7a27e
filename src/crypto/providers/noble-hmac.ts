import { hmac } from '@noble/hashes/hmac.js'
import type { Hmac } from '../hkdf.ts'
import type { CHash } from '@noble/hashes/utils.js'

/** What noble's HMAC needs of a hash function. */
export type HmacHash = Pick<CHash, 'create' | 'outputLen' | 'blockLen'>

/** noble's HMAC on any library's hash. One key must be done with before the next is given. */
export function nobleHmac (hash: HmacHash): Hmac {
  const recycled = recycling(hash)
  let spare: ReturnType<typeof hmac.create> | undefined

  return key => {
    const keyed = hmac.create(recycled, key)

    return (data, out, last) => {
      // A digest wipes its state, so all but the last are made from a copy.
      const state = last ? keyed : spare = keyed._cloneInto(spare)

      state.update(data).digestInto(out)
    }
  }
}

/** Making a hash state costs more than using it. A fourth `create` overwrites the first, and an HMAC holds at most three. */
export function recycling (hash: HmacHash): CHash {
  const { outputLen, blockLen } = hash
  const blank = hash.create()
  const states = [hash.create(), hash.create(), hash.create()]
  let made = 0

  return Object.assign(() => {}, { outputLen, blockLen, create: () => blank._cloneInto(states[made++ % 3]) }) as unknown as CHash
}
