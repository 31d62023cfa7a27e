// Section 14: a static key or a psk must be used with one hash only.
import { sha256 } from '@noble/hashes/sha2.js'
import { bytesToHex } from '@noble/hashes/utils.js'
import { InvalidConfigError } from '../errors.ts'
import { inThisRealm, utf8 } from './bytes.ts'
import { fingerprint } from './fingerprint.ts'
import type { KeyPair } from './primitives.ts'
import type { Suite } from './suite.ts'

/** The hash that each key pair and each psk's array was first used with. An array may be filled with another psk later. */
const firstUses = /* @__PURE__ */ new WeakMap<object, { hash: string, pskId?: string }>()

/** Ties the key pair and the psks to the hash of `suite`, and refuses one that is tied to another. */
export function tieToHash (suite: Suite, { staticKeyPair, psks }: { staticKeyPair?: KeyPair, psks?: readonly Uint8Array[] }): void {
  const hash = suite.hash.name

  if (staticKeyPair != null) {
    const first = firstUses.get(staticKeyPair)

    if (first != null && first.hash !== hash) {
      throw twoHashes(`the static key ${fingerprint(suite.keyAlgorithm.name, staticKeyPair.publicKey)}`, first.hash, hash)
    }

    firstUses.set(staticKeyPair, { hash })
  }

  for (const psk of psks ?? []) {
    const first = firstUses.get(psk)
    const pskId = idOfPsk(psk)

    if (first?.pskId === pskId && first.hash !== hash) {
      throw twoHashes('a psk', first.hash, hash)
    }

    firstUses.set(psk, { hash, pskId })
  }
}

/** Tells psks apart without keeping a copy of one. It must reach no message, since it would confirm a guess. */
export function idOfPsk (psk: Uint8Array): string {
  return bytesToHex(sha256.create().update(utf8('noise-psk-id')).update(inThisRealm(psk)).digest())
}

export function twoHashes (what: string, first: string, second: string): Error {
  return new InvalidConfigError(`${what} is used with both ${first} and ${second}: give each hash its own (14)`)
}
