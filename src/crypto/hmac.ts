import { hmac } from '@noble/hashes/hmac.js'
import type { Hmac } from './hkdf.ts'
import type { CHash } from '@noble/hashes/utils.js'

/** What noble's HMAC needs of a hash function. */
export type HmacHash = Pick<CHash, 'create' | 'outputLen' | 'blockLen'>

/** noble's HMAC on any library's hash. */
export function nobleHmac (hash: HmacHash): Hmac {
  const { outputLen, blockLen } = hash

  // noble takes only a function for a hash, although its HMAC never calls it.
  const nobleHash = Object.assign(() => {}, { outputLen, blockLen, create: recycled(hash) }) as unknown as CHash

  return (key, data, out) => { hmac.create(nobleHash, key).update(data).digestInto(out) }
}

/**
 * SPEED: making a hash state costs more than using it, and reusing them takes 5% off a handshake. One HMAC
 * holds at most three states and wipes them when it ends. This leans on noble's internal `_cloneInto`.
 */
function recycled (hash: HmacHash): HmacHash['create'] {
  const blank = hash.create()
  const states = [hash.create(), hash.create(), hash.create()]
  let made = 0

  return () => blank._cloneInto(states[made++ % states.length])
}
