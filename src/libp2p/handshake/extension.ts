import type { LocalIdentity, RemoteIdentity } from './identity.ts'
import type { Field } from './payload.ts'
import type { Role } from '../../noise/patterns/pattern.ts'
import type { Awaitable } from '../../noise/primitives.ts'
import type { Attempt } from '../attempt.ts'

/** What an extension knows about the handshake when it writes or checks a payload. */
export interface PayloadContext {
  attempt: Attempt

  /** This node's role. The responder's payload comes first. */
  role: Role

  /** The handshake hash that the payload is sealed under. */
  hash: Uint8Array
}

/** One feature of the handshake payload. It writes and checks its own fields of `NoiseExtensions`. */
export interface PayloadExtension {
  /** Its fields in our payload. */
  write(context: PayloadContext, local: LocalIdentity): Awaitable<Field[]>

  /**
   * Checks this extension's fields in the peer's payload, and records the result in the attempt. It throws to refuse the peer. It
   * runs after the peer's identity signature is verified, and before the policy decides.
   */
  check(fields: Field[], context: PayloadContext, remote: RemoteIdentity): Awaitable<void>

  /** More bytes for `identity_sig` to cover, after the static key. A peer without this extension can't verify such a signature. */
  extendClaim?(fields: Field[], hash: Uint8Array): Uint8Array[]
}
