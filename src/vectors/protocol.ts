import { suiteFromName } from '../crypto/suite-from-name.ts'
import { InvalidConfigError } from '../errors.ts'
import { patternFromName } from '../noise/patterns/pattern-names.ts'
import { hasDhKeys, peerOf, requiredKeys, usesKem } from '../noise/patterns/pattern.ts'
import type { SuiteOptions } from '../crypto/suite-from-name.ts'
import type { RequiredKeys, Role } from '../noise/patterns/pattern.ts'
import type { Suite } from '../noise/suite.ts'

/**
 * What two parties run. Throughout this folder, a party is known by its role in
 * the first message, although a fallback swaps the roles afterwards.
 */
export interface Protocol {
  suite: Suite

  /** A fallback pattern can't start by itself: this one sends the first message. */
  attempt?: Suite
}

export interface ProtocolOptions extends SuiteOptions {
  /** The attempt's pattern. By default it is IK for XXfallback (Noise Pipes), and otherwise the base pattern. */
  attempt?: string
}

export async function loadProtocol (name: string, { attempt, ...options }: ProtocolOptions = {}): Promise<Protocol> {
  const suite = await suiteFromName(name, options)

  if (!suite.pattern.preMessages.responder.includes('e')) {
    if (attempt != null) {
      throw new InvalidConfigError(`${attempt} can't fall back to ${suite.pattern.name}, which is no fallback pattern`)
    }

    return { suite }
  }

  const [base] = suite.pattern.name.split(/\+?fallback/)

  return { suite, attempt: await suiteFromName(withPattern(name, attempt ?? (base === 'XX' ? 'IK' : base)), options) }
}

/** Gives a bare pattern name the algorithms of the libp2p encrypters. */
export function fullName (name: string): string {
  if (name.includes('_')) {
    return name
  }

  const pattern = patternFromName(name)
  const keys = [hasDhKeys(pattern) && '25519', usesKem(pattern) && 'MLKEM768'].filter(Boolean).join('+')

  return `Noise_${name}_${keys}_ChaChaPoly_SHA256`
}

export function withPattern (protocolName: string, pattern: string): string {
  return protocolName.split('_').map((section, index) => index === 1 ? pattern : section).join('_')
}

/** The party's role in `protocol.suite`. */
export function finalRole ({ attempt }: Protocol, party: Role): Role {
  return attempt == null ? party : peerOf(party)
}

/** The number of messages before the first transport message. */
export function handshakeLength ({ suite, attempt }: Protocol): number {
  return suite.pattern.messages.length + (attempt == null ? 0 : 1)
}

/** The keys that a party needs for the attempt and the handshake together. */
export function keysNeeded (protocol: Protocol, party: Role): RequiredKeys {
  const last = requiredKeys(protocol.suite.pattern, finalRole(protocol, party))
  const first = protocol.attempt == null ? last : requiredKeys(protocol.attempt.pattern, party)

  return {
    staticKeyPair: first.staticKeyPair || last.staticKeyPair,
    remoteStaticKey: first.remoteStaticKey || last.remoteStaticKey,
    psks: Math.max(first.psks, last.psks)
  }
}

/** Whether only the attempt uses the initiator's copy of the responder's key. An old copy is why Noise Pipes falls back. */
export function hasStaleKey (protocol: Protocol, party: Role): boolean {
  return keysNeeded(protocol, party).remoteStaticKey && !requiredKeys(protocol.suite.pattern, finalRole(protocol, party)).remoteStaticKey
}
