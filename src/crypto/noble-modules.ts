// A server seldom needs these, and parsing them is a seventh of its start-up. Browser
// bundles get noble-modules.browser.ts instead, so that a page has nothing to fetch.
import type { NobleAead, NobleKem } from './parameters.ts'

export async function importMlKem768 (): Promise<NobleKem> {
  return (await import('@noble/post-quantum/ml-kem.js')).ml_kem768
}

export async function importChaChaPoly (): Promise<NobleAead> {
  return (await import('@noble/ciphers/chacha.js')).chacha20poly1305
}
