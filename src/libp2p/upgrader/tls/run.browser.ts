// Stands in for run.ts, so that browser bundles carry no reader. Whatever runs under TLS's id there is unverified.
import type { runTls as run } from './run.ts'

export const runTls: typeof run = async (encrypter, handshake) => handshake(encrypter)
