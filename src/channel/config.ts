import { InvalidConfigError } from '../errors.ts'
import { EMPTY, describeBytes, isBytes } from '../noise/bytes.ts'
import { checkAs, checkKeys } from '../noise/handshake-init.ts'
import { checkOptions } from '../noise/known-options.ts'
import { tieToHash } from '../noise/one-hash.ts'
import { ROLES, hasDhKeys, hasKemKeys, hasToken, isOneWay, peerOf, requiredKeys, sends } from '../noise/patterns/pattern.ts'
import { checkSuite } from '../noise/suite.ts'
import { checkList } from './protocol-list.ts'
import type { ChannelInit, ChannelProtocol } from './init.ts'
import type { Pattern, Role } from '../noise/patterns/pattern.ts'

const DEFAULT_HANDSHAKE_TIMEOUT = 10_000

/** A timer that is set for longer fires at once. */
const MAX_TIMEOUT = 2 ** 31 - 1

/** The options with their defaults. */
export type Config = ChannelInit & Required<Pick<ChannelInit, 'prologue' | 'handshakeTimeout'>>

/** Checks every protocol, so that a mistake shows whichever of them the peer picks. */
export function checkInit (init: ChannelInit, role: Role): void {
  checkOptions('channel', init)

  if (!Array.isArray(init?.protocols) || init.protocols.length === 0) {
    throw new InvalidConfigError('protocols must be an array of at least one { suite } with its keys')
  }

  if (init.prologue != null && !isBytes(init.prologue)) {
    throw new InvalidConfigError(`prologue is ${describeBytes(init.prologue)}`)
  }

  if (init.signal != null && typeof init.signal.addEventListener !== 'function') {
    throw new InvalidConfigError('signal is not an AbortSignal')
  }

  if (init.endName != null && (typeof init.endName !== 'string' || init.endName === '')) {
    throw new InvalidConfigError('endName must be a string that is not empty')
  }

  checkTimeout(init.handshakeTimeout ?? DEFAULT_HANDSHAKE_TIMEOUT)

  for (const protocol of init.protocols) {
    checkSuite(protocol?.suite)

    checkAs(protocol.suite, role, () => {
      checkOptions('channelProtocol', protocol)
      checkPattern(protocol.suite.pattern)
      checkKeys(protocol.suite, role, protocol)
      checkVerifier(protocol, role)
      checkAllowAnonymous(protocol, role)
    })
  }

  checkList(init.protocols, role)

  // This comes last, so that a refused call leaves its keys free for another hash.
  for (const protocol of init.protocols) {
    checkAs(protocol.suite, role, () => { tieToHash(protocol.suite, protocol) })
  }
}

/**
 * The keys are first used a round trip after the call. By then the caller may have reused
 * `init` for another peer, or wiped a psk, which would let in anyone with a psk of zeros.
 */
export function copyInit ({ protocols, prologue, signal, handshakeTimeout, endName }: ChannelInit): Config {
  return {
    protocols: protocols.map(protocol => ({
      suite: protocol.suite,
      staticKeyPair: protocol.staticKeyPair,
      remoteStaticKey: protocol.remoteStaticKey == null ? undefined : new Uint8Array(protocol.remoteStaticKey),
      psks: protocol.psks?.map(psk => new Uint8Array(psk)),
      choosePsk: protocol.choosePsk?.bind(protocol),
      verifyRemoteKey: protocol.verifyRemoteKey?.bind(protocol),
      allowAnonymous: protocol.allowAnonymous
    })),
    prologue: new Uint8Array(prologue ?? EMPTY),
    signal,
    handshakeTimeout: handshakeTimeout ?? DEFAULT_HANDSHAKE_TIMEOUT,
    endName
  }
}

function checkTimeout (timeout: number): void {
  if (typeof timeout !== 'number' || !(timeout > 0) || (timeout > MAX_TIMEOUT && timeout !== Infinity)) {
    throw new InvalidConfigError(`handshakeTimeout must be a number of milliseconds above 0 and at most ${MAX_TIMEOUT}, or Infinity`)
  }
}

function checkPattern (pattern: Pattern): void {
  if (isOneWay(pattern) || ROLES.some(role => pattern.preMessages[role].includes('e'))) {
    throw new InvalidConfigError('a channel needs an interactive pattern, not a one-way or fallback one')
  }

  // A custom pattern can be valid and still let a side name a key that it doesn't hold.
  for (const role of ROLES) {
    const proved = (!hasDhKeys(pattern) || hasToken(pattern, role === 'initiator' ? 'se' : 'es')) &&
      (!hasKemKeys(pattern) || sends(pattern, peerOf(role), 'skem'))

    if (requiredKeys(pattern, role).staticKeyPair && !proved) {
      throw new InvalidConfigError(`the pattern never has the ${role} prove that it holds its static key`)
    }
  }
}

function checkVerifier (protocol: ChannelProtocol, role: Role): void {
  if (sends(protocol.suite.pattern, peerOf(role), 's')) {
    if (typeof protocol.verifyRemoteKey !== 'function') {
      throw new InvalidConfigError(
        'verifyRemoteKey is missing: the peer sends its static key in this pattern, and a function must say whether to trust it'
      )
    }
  } else if (protocol.verifyRemoteKey != null) {
    throw new InvalidConfigError('verifyRemoteKey is surplus: the peer sends no static key in this pattern, so it would never run')
  }
}

function checkAllowAnonymous ({ suite, allowAnonymous }: ChannelProtocol, role: Role): void {
  if (allowAnonymous != null && typeof allowAnonymous !== 'boolean') {
    throw new InvalidConfigError('allowAnonymous must be true or false')
  }

  if (allowAnonymous === true && requiredKeys(suite.pattern, peerOf(role)).staticKeyPair) {
    throw new InvalidConfigError('allowAnonymous is surplus: the peer has a static key in this pattern')
  }
}
