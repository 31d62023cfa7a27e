// Stands in for watch.ts, so that browser bundles carry no reader. Whatever runs under TLS's id there is unverified.
import type { watchTls as watch } from './watch.ts'

export const watchTls: typeof watch = async (_stream, _role, _attempt, handshake) => handshake()
