import { fieldsOf, valuesOf } from './payload.ts'
import type { PayloadExtension } from './extension.ts'

const WEBTRANSPORT_CERTHASHES = 1

/** Half of the fields that a payload may have. */
export const MAX_CERTHASHES = 128

/** The hashes of a WebTransport server's certificates. */
export function certhashes (ours: Uint8Array[]): PayloadExtension {
  return {
    write: () => fieldsOf(WEBTRANSPORT_CERTHASHES, ours),
    check (fields, { attempt }) {
      // Copies, so that they don't keep the whole message alive.
      attempt.remoteCerthashes = valuesOf(fields, WEBTRANSPORT_CERTHASHES).map(hash => new Uint8Array(hash))
    }
  }
}
