import { existsSync } from 'node:fs'
import type { CryptoInit } from 'libp2p-noise-hfs'

const ENTRY = new URL('../../native/dist/index.js', import.meta.url)

/** The compiled provider, as a user imports it, or `undefined` if it has not been built. */
export async function importNative (): Promise<CryptoInit | undefined> {
  return existsSync(ENTRY) ? (await import(ENTRY.href)).native : undefined
}
