import { NoiseError, inContext, refuseIf } from '../errors.ts'
import { describeBytes, isBytes } from './bytes.ts'
import { isValidKey } from './keys.ts'
import { checkOptions } from './known-options.ts'
import { ROLES, hasDhKeys, hasKemKeys, hasToken, peerOf, requiredKeys, senderOf } from './patterns/pattern.ts'
import { PSK_LENGTH } from './psks.ts'
import type { HandshakeKeysInit } from './keys.ts'
import type { Pattern, Role } from './patterns/pattern.ts'
import type { KeyPair } from './primitives.ts'
import type { Suite } from './suite.ts'
import type { TraceEvent } from './trace.ts'

/** How one side sets up a handshake. */
export interface HandshakeInit extends HandshakeKeysInit {
  /** The initiator writes the first message. */
  role: Role

  /**
   * Bytes that both sides must give alike, or the handshake fails.
   *
   * @default empty
   */
  prologue?: Uint8Array

  /**
   * Keeps the first message's `e` through a failure, until `fallback` or `destroy`.
   *
   * @default false
   */
  allowFallback?: boolean

  /** Hears of every token, key change and message. */
  trace?(event: TraceEvent): void
}

/** Refuses options with which a handshake can't run. `isFallback` says that an earlier one has handed over its `e`. */
export function checkInit (suite: Suite, init: HandshakeInit, isFallback: boolean): void {
  const { pattern, pattern: { preMessages }, kem } = suite

  checkAs(suite, init?.role, () => {
    checkOptions('handshake', init)
    refuseIf(!ROLES.includes(init?.role), 'role must be "initiator" or "responder"')
    refuseIf(init.prologue != null && !isBytes(init.prologue), `prologue is ${describeBytes(init.prologue)}`)
    refuseIf(
      preMessages.initiator.includes('e') || (preMessages.responder.includes('e') && !isFallback),
      'an "e" in a pre-message can come only from fallback()'
    )
    refuseIf(
      init.allowFallback === true &&
        (kem != null || pattern.messages[0].find(token => token !== 'psk') !== 'e' || !hasToken(pattern, 'ee') || isFallback),
      'allowFallback needs a classical interactive pattern that starts with "e"'
    )
    checkKeys(suite, init.role, init)
  })
}

/** Runs `check`, and names the protocol and the role in its error. */
export function checkAs (suite: Suite, role: Role, check: () => void): void {
  try {
    check()
  } catch (err) {
    throw err instanceof NoiseError ? inContext(err, `${suite.name} ${role}`) : err
  }
}

/** Refuses a key that is missing, surplus or of the wrong kind or size. */
export function checkKeys (suite: Suite, role: Role, init: HandshakeKeysInit): void {
  const { pattern, keyAlgorithm } = suite
  const { name, publicKeyLength } = keyAlgorithm
  const { staticKeyPair: s, remoteStaticKey: rs } = init
  const required = requiredKeys(pattern, role)

  if (s == null) {
    refuseIf(required.staticKeyPair, 'staticKeyPair is missing')
  } else {
    refuseIf(!required.staticKeyPair, 'staticKeyPair is surplus: this side has no static key in this pattern')
    checkStaticKeyPair(suite, s)
  }

  if (rs == null) {
    refuseIf(required.remoteStaticKey, 'remoteStaticKey is missing')
  } else {
    // A surplus key would look pinned and never be compared.
    refuseIf(
      !required.remoteStaticKey,
      'remoteStaticKey is surplus: this pattern takes none in advance, so check the key that the peer sends'
    )
    refuseIf(!isBytes(rs, publicKeyLength), `remoteStaticKey must be ${publicKeyLength} bytes, and is ${describeBytes(rs)}`)
    refuseIf(!isValidKey(keyAlgorithm, new Uint8Array(rs)), `remoteStaticKey is not a valid ${name} public key`)
  }

  checkPsks(init, required.psks, init.choosePsk == null ? required.psks : psksBeforeRemoteKey(pattern, role))
}

export function checkStaticKeyPair ({ pattern, keyAlgorithm }: Suite, s: KeyPair): void {
  refuseIf(
    !isBytes(s.publicKey, keyAlgorithm.publicKeyLength) ||
      (!('dh' in s) && hasDhKeys(pattern)) || (!('decapsulate' in s) && hasKemKeys(pattern)),
    `staticKeyPair is not a ${keyAlgorithm.name} key pair`
  )
}

/** `count` of the pattern's `all` must be given in advance. */
function checkPsks ({ psks: given, choosePsk }: HandshakeKeysInit, all: number, count: number): void {
  const psks = given ?? []
  const rule = `psks must be an array of ${count} for this pattern${choosePsk == null ? '' : ' beside choosePsk'}`

  if (choosePsk != null) {
    refuseIf(typeof choosePsk !== 'function', 'choosePsk must be a function')
    refuseIf(count === all, "choosePsk is surplus: no psk comes after the peer's static key in this pattern")
  }

  refuseIf(!Array.isArray(psks), rule)
  refuseIf(psks.length !== count, `${rule}, and has ${psks.length}`)

  for (const psk of psks) {
    refuseIf(!isBytes(psk, PSK_LENGTH), `a psk must be ${PSK_LENGTH} bytes, and one is ${describeBytes(psk)}`)
  }
}

function psksBeforeRemoteKey ({ preMessages, messages }: Pattern, role: Role): number {
  const withoutOwnS = messages.flatMap((tokens, i) => tokens.filter(token => token !== 's' || senderOf(i) !== role))
  const seen = withoutOwnS.filter(token => token === 'psk' || token === 's')

  return preMessages[peerOf(role)].includes('s') ? 0 : [...seen, 's'].indexOf('s')
}
