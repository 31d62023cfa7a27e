import type { LocalIdentity, RemoteIdentity } from './identity.ts'
import type { Field } from './payload.ts'
import type { Role } from '../../noise/patterns/pattern.ts'
import type { Awaitable } from '../../noise/primitives.ts'
import type { Attempt } from '../attempt.ts'

/** Where one payload stands in its handshake. */
export interface PayloadContext {
  attempt: Attempt

  /** This side's. The responder's payload comes first. */
  role: Role

  /** The handshake hash that the payload is sealed under. */
  hash: Uint8Array
}

/** Some fields of `NoiseExtensions`, and all that this package does with them. */
export interface PayloadExtension {
  /** Its fields in our payload. */
  write(context: PayloadContext, local: LocalIdentity): Awaitable<Field[]>

  /**
   * Checks its own among the peer's `fields`, and notes in the attempt what they show. It throws to refuse the peer.
   * The signature on the peer's static key has been verified by then, and the policy decides afterwards.
   */
  check(fields: Field[], context: PayloadContext, remote: RemoteIdentity): Awaitable<void>

  /** What `identity_sig` covers after the static key, in a payload with these `fields`. Only peers that know it can verify that. */
  extendClaim?(fields: Field[], hash: Uint8Array): Uint8Array[]
}
