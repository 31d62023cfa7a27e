import { equalBytes } from '@noble/curves/utils.js'
import { AuthenticationError, InvalidConfigError, MalformedMessageError } from '../../errors.ts'
import { concat, utf8 } from '../../noise/bytes.ts'
import { DowngradeDetectedError } from '../errors.ts'
import { decodeStrings, fieldsOf, quoteList, valuesOf } from './payload.ts'
import type { PayloadContext, PayloadExtension } from './extension.ts'
import type { LocalIdentity, RemoteIdentity } from './identity.ts'
import type { Field } from './payload.ts'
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
   * The ids to sign, in order, for an encrypter that is used without a node. A node always signs its own
   * encrypters in the order in which it dials them, and doesn't start if this list names others.
   *
   * @default the node's encrypters
   */
  securityProtocols?: readonly string[]
}

/** What the binding needs of an encrypter's options. */
export interface BindingConfig {
  /** `undefined` if the option was not given. */
  binding: TranscriptBindingInit | undefined
  postQuantum: boolean
}

type OnDowngrade = (err: Error, enforced: boolean) => void

const SECURITY_PROTOCOLS = 4
const TRANSCRIPT_SIG = 5

const MAX_PROTOCOLS = 32
const MAX_PROTOCOL_LENGTH = 1024
const TRANSCRIPT_PREFIX = utf8('noise-libp2p-transcript:')

/** Each end signs its list of security protocols, and the two lists say which one should have been chosen. */
export class TranscriptBinding implements PayloadExtension {
  readonly #mode: NonNullable<TranscriptBindingInit['mode']>
  readonly #ours: readonly string[] | undefined
  readonly #sent: readonly string[]
  /** Whether `identity_sig` covers the list, in place of a signature of its own. */
  readonly #inIdentitySig: boolean
  readonly #peerMustSend: boolean
  readonly #onDowngrade: OnDowngrade

  /** `nodeProtocols` are the ids of the node's encrypters, if the handshake is one of theirs. */
  constructor (config: BindingConfig, nodeProtocols: string[] | undefined, onDowngrade: OnDowngrade) {
    const { mode, variant, securityProtocols } = config.binding ?? {}

    this.#mode = mode ?? 'enforce'
    this.#ours = nodeProtocols ?? securityProtocols
    this.#sent = protocolsToSend(config, nodeProtocols) ?? []
    this.#inIdentitySig = variant === 'identity' && mode !== 'off'
    this.#peerMustSend = mode === 'require' && !config.postQuantum
    this.#onDowngrade = onDowngrade

    if (mode === 'require' && this.#ours == null) {
      throw new InvalidConfigError(
        'transcriptBinding.mode is "require", but this encrypter is not among a node\'s, so it has no list to compare: ' +
        'give transcriptBinding.securityProtocols'
      )
    }
  }

  async write ({ hash }: PayloadContext, local: LocalIdentity): Promise<Field[]> {
    const ids = this.#sent.map(utf8)
    const fields = fieldsOf(SECURITY_PROTOCOLS, ids)

    if (ids.length > 0 && !this.#inIdentitySig) {
      fields.push([TRANSCRIPT_SIG, await local.sign(concat(TRANSCRIPT_PREFIX, hash, canonical(ids)))])
    }

    return fields
  }

  extendClaim (fields: Field[], hash: Uint8Array): Uint8Array[] {
    const ids = this.#inIdentitySig ? listIn(fields) : []

    return ids.length === 0 ? [] : [hash, canonical(ids)]
  }

  async check (fields: Field[], { attempt, role, hash }: PayloadContext, remote: RemoteIdentity): Promise<void> {
    if (this.#mode === 'off') {
      return
    }

    const ids = listIn(fields)

    if (ids.length === 0 || !this.#inIdentitySig) {
      const signature = valuesOf(fields, TRANSCRIPT_SIG).pop()

      if (signature != null) {
        await remote.verify(concat(TRANSCRIPT_PREFIX, hash, canonical(ids)), signature, 'security protocols')
      } else if (ids.length > 0) {
        throw new AuthenticationError('the peer\'s security protocols have no signature')
      }
    }

    if (ids.length > 0) {
      attempt.signedProtocols = decodeProtocols(ids)
      this.#compare(attempt.protocol, role, attempt.signedProtocols)
    } else if (this.#peerMustSend) {
      throw new AuthenticationError('the peer sent no transcript binding, and transcriptBinding.mode is "require"')
    }
  }

  #compare (protocol: string, role: Role, theirs: string[]): void {
    const downgrade = this.#ours == null ? undefined : findDowngrade(protocol, role, this.#ours, theirs)

    if (downgrade != null) {
      this.#onDowngrade(downgrade, this.#mode !== 'warn')

      if (this.#mode !== 'warn') {
        throw downgrade
      }
    }
  }
}

/** The list to sign. Signing takes time, so by default only a classical encrypter sends one, and only if the node has other encrypters. */
export function protocolsToSend ({ binding, postQuantum }: BindingConfig, nodeProtocols: string[] | undefined): readonly string[] | undefined {
  if (binding == null) {
    return postQuantum || nodeProtocols?.length === 1 ? undefined : nodeProtocols
  }

  return binding.mode === 'off' ? undefined : nodeProtocols ?? binding.securityProtocols
}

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

function listIn (fields: Field[]): Uint8Array[] {
  const ids = valuesOf(fields, SECURITY_PROTOCOLS)

  if (ids.length > MAX_PROTOCOLS || ids.some(id => id.length > MAX_PROTOCOL_LENGTH)) {
    throw new MalformedMessageError(`the peer's security protocols are past the limit of ${MAX_PROTOCOLS} ids of ${MAX_PROTOCOL_LENGTH} bytes`)
  }

  return ids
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
function findDowngrade (protocol: string, role: Role, ours: readonly string[], theirs: string[]): DowngradeDetectedError | undefined {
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
