// With a psk and no static key, or with a static key that anyone may have, nothing in a handshake says who is who, so
// someone on the path could turn an end's connection back to that same end (the Selfie attack).
// An offer therefore has a mark that its maker can recognize.
// The offer is part of the prologue, so the mark can't be taken out.
import { hmac } from '@noble/hashes/hmac.js'
import { sha256 } from '@noble/hashes/sha2.js'
import { bytesToHex, randomBytes } from '@noble/hashes/utils.js'
import { utf8 } from '../noise/bytes.ts'
import { ROLES, hasToken, requiredKeys } from '../noise/patterns/pattern.ts'
import type { Suite } from '../noise/suite.ts'

/** The hex digits of the salt, and those of the tag. */
const HALF = 32

export const CONNECTED_TO_ITSELF = 'this end is connected to itself, which a psk alone would not show. ' +
  'If these are two ends, in one process or with one endName, give each an endName of its own'

/** It is drawn on first use, since workerd gives no randomness during an import. */
let processName: string | undefined

export function hasOnlyPsk ({ pattern }: Suite): boolean {
  return hasToken(pattern, 'psk') && !ROLES.some(role => requiredKeys(pattern, role).staticKeyPair)
}

/** The salt keeps an observer from linking the connections of one end. */
export function newMark (endName: string | undefined): string {
  return markOf(endName, bytesToHex(randomBytes(HALF / 2)))
}

export function isOwnMark (endName: string | undefined, mark: string): boolean {
  return mark === markOf(endName, mark.slice(0, HALF))
}

function markOf (endName: string | undefined, salt: string): string {
  processName ??= bytesToHex(randomBytes(32))

  return salt + bytesToHex(hmac(sha256, utf8(endName ?? processName), utf8(salt))).slice(0, HALF)
}
