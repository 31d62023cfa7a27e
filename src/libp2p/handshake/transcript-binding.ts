import { equalBytes } from '@noble/curves/utils.js'
import { AuthenticationError, InvalidConfigError, MalformedMessageError } from '../../errors.ts'
import { concat, utf8 } from '../../noise/bytes.ts'
import { DowngradeDetectedError } from '../errors.ts'
import { staticKeyClaim } from './identity.ts'
import { decodeStrings, quoteList } from './payload.ts'
import type { LocalIdentity, RemoteIdentity } from './identity.ts'
import type { HandshakePayload } from './payload.ts'
import type { Role } from '../../noise/patterns/pattern.ts'

/** Options for catching an altered choice of the security protocol. */
export interface TranscriptBindingInit {
  /**
   * - `off`: send and check nothing.
   * - `warn`: log and count a downgrade, and connect.
   * - `enforce`: refuse a downgrade.
   * - `require`: also refuse a peer that sends no binding on a classical handshake,
   * which stock peers never do.
   *
   * @default 'enforce'
   */
  mode?: 'off' | 'warn' | 'enforce' | 'require'

  /**
   * `extension` adds a signature that other peers skip. `identity` widens the usual
   * signature, which they can't verify, so it needs a protocol id of its own.
   *
   * @default 'extension'
   */
  variant?: 'extension' | 'identity'

  /**
   * The ids of the node's encrypters, in order. A node whose encrypters differ doesn't start.
   *
   * @default the node's configured encrypters
   */
  securityProtocols?: readonly string[]
}

/** How one handshake binds. */
export interface Binding {
  mode: NonNullable<TranscriptBindingInit['mode']>
  variant: NonNullable<TranscriptBindingInit['variant']>
  /** This node's list, if it knows it. */
  protocols: readonly string[] | undefined
  sends: boolean
  required: boolean
}

export type Signatures = Pick<HandshakePayload, 'identitySig' | 'securityProtocols' | 'transcriptSig'>

const MAX_PROTOCOLS = 32
const MAX_PROTOCOL_LENGTH = 1024
const TRANSCRIPT_PREFIX = utf8('noise-libp2p-transcript:')

export function checkBindingInit (init: TranscriptBindingInit): void {
  if (typeof init !== 'object') {
    throw new InvalidConfigError('transcriptBinding must be an object')
  }

  if (!['off', 'warn', 'enforce', 'require'].includes(init.mode ?? 'enforce')) {
    throw new InvalidConfigError('transcriptBinding.mode must be off, warn, enforce or require')
  }

  if (!['extension', 'identity'].includes(init.variant ?? 'extension')) {
    throw new InvalidConfigError('transcriptBinding.variant must be extension or identity')
  }
}

/**
 * Checks the list that this node will sign. Every peer would refuse a list that is past the limits.
 * A list without `protocol` can never lead to it, so every handshake would look like a downgrade.
 */
export function checkOwnProtocols (protocols: readonly string[], protocol: string): void {
  if (!Array.isArray(protocols) || protocols.length > MAX_PROTOCOLS || !protocols.every(isProtocolId)) {
    throw new InvalidConfigError(`the security protocols must be at most ${MAX_PROTOCOLS} ids of 1 to ${MAX_PROTOCOL_LENGTH} bytes`)
  }

  if (!protocols.includes(protocol)) {
    throw new InvalidConfigError(`transcriptBinding.securityProtocols must include this encrypter's own id, ${protocol}`)
  }
}

/** An id may be as long as multistream-select allows. */
export function isProtocolId (id: unknown): id is string {
  return typeof id === 'string' && id !== '' && utf8(id).length <= MAX_PROTOCOL_LENGTH
}

/** The signed part of our payload, which is sealed under `hash`. */
export async function signPayload (identity: LocalIdentity, binding: Binding, hash: Uint8Array): Promise<Signatures> {
  const securityProtocols = binding.sends ? binding.protocols?.map(utf8) ?? [] : []

  if (securityProtocols.length === 0) {
    return { identitySig: identity.identitySig, securityProtocols }
  }

  if (binding.variant === 'identity') {
    return { identitySig: await identity.sign(staticKeyClaim(identity.staticKey, hash, canonical(securityProtocols))), securityProtocols }
  }

  return {
    identitySig: identity.identitySig,
    securityProtocols,
    transcriptSig: await identity.sign(concat(TRANSCRIPT_PREFIX, hash, canonical(securityProtocols)))
  }
}

/** Verifies a payload's signatures, and returns the peer's list if it sent one that is to be compared. */
export async function verifyPayload (
  remote: RemoteIdentity, binding: Binding, payload: Signatures, staticKey: Uint8Array, hash: Uint8Array
): Promise<string[] | undefined> {
  const { identitySig, securityProtocols, transcriptSig } = payload
  const bound = binding.mode !== 'off' && securityProtocols.length > 0

  if (bound && (securityProtocols.length > MAX_PROTOCOLS || securityProtocols.some(id => id.length > MAX_PROTOCOL_LENGTH))) {
    throw new MalformedMessageError(`the peer's security protocols are past the limit of ${MAX_PROTOCOLS} ids of ${MAX_PROTOCOL_LENGTH} bytes`)
  }

  if (bound && binding.variant === 'identity') {
    await remote.verify(staticKeyClaim(staticKey, hash, canonical(securityProtocols)), identitySig, 'static key and security protocols')
  } else {
    await remote.verify(staticKeyClaim(staticKey), identitySig, 'static key')

    if (bound && transcriptSig == null) {
      throw new AuthenticationError('the peer\'s security protocols have no signature')
    }

    if (binding.mode !== 'off' && transcriptSig != null) {
      await remote.verify(concat(TRANSCRIPT_PREFIX, hash, canonical(securityProtocols)), transcriptSig, 'security protocols')
    }
  }

  if (!bound && binding.required) {
    throw new AuthenticationError('the peer sent no transcript binding, and transcriptBinding.mode is "require"')
  }

  return bound ? decodeProtocols(securityProtocols) : undefined
}

/** The lists are compared as text, so each id must encode back to the very bytes that were signed. */
function decodeProtocols (signed: Uint8Array[]): string[] {
  const ids = decodeStrings(signed)

  if (!ids.every((id, i) => equalBytes(utf8(id), signed[i]))) {
    throw new MalformedMessageError('the peer\'s security protocols are not UTF-8')
  }

  return ids
}

/** multistream-select settles on the first of the dialer's protocols that the listener has. */
export function findDowngrade (
  protocol: string, role: Role, ours: readonly string[], theirs: readonly string[]
): DowngradeDetectedError | undefined {
  const [dialer, listener] = role === 'initiator' ? [ours, theirs] : [theirs, ours]
  const expected = dialer.find(id => listener.includes(id))

  if (expected === protocol) {
    return undefined
  }

  return new DowngradeDetectedError(
    `security protocol downgrade detected: the connection uses ${protocol}, ` +
    `but the signed lists lead to ${expected ?? 'no protocol'} (dialer ${quoteList(dialer)}, listener ${quoteList(listener)})`
  )
}

export function canonical (protocols: Uint8Array[]): Uint8Array {
  return concat(...protocols.flatMap(id => [Uint8Array.of(id.length >> 8, id.length), id]))
}
