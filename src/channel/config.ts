import { InvalidConfigError } from '../errors.ts'
import { EMPTY, describeBytes, isBytes } from '../noise/bytes.ts'
import { checkAs, checkKeys } from '../noise/handshake-init.ts'
import { checkOptions } from '../noise/known-options.ts'
import { ROLES, hasDhKeys, hasKemKeys, hasToken, isOneWay, peerOf, requiredKeys, sends } from '../noise/patterns/pattern.ts'
import { checkSuite } from '../noise/suite.ts'
import type { HandshakeKeysInit } from '../noise/keys.ts'
import type { Pattern, Role } from '../noise/patterns/pattern.ts'
import type { Awaitable } from '../noise/primitives.ts'
import type { Suite } from '../noise/suite.ts'

/** A protocol that this end speaks, with the keys that its pattern takes and no others. */
export interface ChannelProtocol extends HandshakeKeysInit {
  /** Any interactive pattern, with its algorithms. */
  suite: Suite

  /**
   * Says whether to trust the static key that the peer sends. Anything but `true`
   * refuses it. It must be given if the pattern has the peer send one, and only then.
   *
   * It runs as soon as the key arrives, which may be before the peer has proved
   * that it holds it. Record the key as seen only once the channel is open.
   * `choosePsk` is given a key only after this has accepted it.
   */
  verifyRemoteKey?(remoteStaticKey: Uint8Array): Awaitable<boolean>
}

/** How one end sets up a channel. It is copied at the call, except for the static key pairs. */
export interface ChannelInit {
  /** What this end speaks. The initiator's first that the responder has is chosen. */
  protocols: readonly ChannelProtocol[]

  /**
   * Bytes that both ends must give alike, or the handshake fails. They are not sent.
   *
   * @default empty
   */
  prologue?: Uint8Array

  /** Aborts the handshake, which has no time limit of its own. It has no effect on an open channel. */
  signal?: AbortSignal
}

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

  const names = new Set<string>()

  for (const protocol of init.protocols) {
    checkSuite(protocol?.suite)

    if (names.has(protocol.suite.name)) {
      throw new InvalidConfigError(`protocols has ${protocol.suite.name} twice`)
    }

    names.add(protocol.suite.name)

    checkAs(protocol.suite, role, () => {
      checkOptions('channelProtocol', protocol)
      checkPattern(protocol.suite.pattern)
      checkKeys(protocol.suite, role, protocol)
      checkVerifier(protocol, role)
    })
  }
}

/**
 * The keys are first used a round trip after the call. By then the caller may have reused
 * `init` for another peer, or wiped a psk, which would let in anyone with a psk of zeros.
 */
export function copyInit ({ protocols, prologue, signal }: ChannelInit): ChannelInit & { prologue: Uint8Array } {
  return {
    protocols: protocols.map(protocol => ({
      suite: protocol.suite,
      staticKeyPair: protocol.staticKeyPair,
      remoteStaticKey: protocol.remoteStaticKey == null ? undefined : new Uint8Array(protocol.remoteStaticKey),
      psks: protocol.psks?.map(psk => new Uint8Array(psk)),
      choosePsk: protocol.choosePsk?.bind(protocol),
      verifyRemoteKey: protocol.verifyRemoteKey?.bind(protocol)
    })),
    prologue: new Uint8Array(prologue ?? EMPTY),
    signal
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
