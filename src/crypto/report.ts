import { loadChaChaPoly } from './chacha-poly.ts'
import { loadEd25519 } from './ed25519.ts'
import { loadMlKem768 } from './ml-kem.ts'
import { loadSha256 } from './sha256.ts'
import { loadX25519 } from './x25519.ts'
import type { ProviderOptions } from './select.ts'

/**
 * The provider of each primitive that the encrypters use. `a + b` means that
 * `a` seals short messages and `b` long ones or, for SHA-256, that `a` makes
 * digests and `b` derives keys.
 */
export type ProviderReport = Record<'X25519' | 'ML-KEM-768' | 'ChaCha20-Poly1305' | 'SHA-256' | 'Ed25519', string>

/** Says which provider serves each of the encrypters' primitives on this runtime. */
export async function describeProviders (options?: ProviderOptions): Promise<ProviderReport> {
  return {
    X25519: String((await loadX25519(options)).provider),
    'ML-KEM-768': String((await loadMlKem768(options)).provider),
    'ChaCha20-Poly1305': String((await loadChaChaPoly(options)).provider),
    'SHA-256': String((await loadSha256(options)).provider),
    Ed25519: String((await loadEd25519(options)).provider)
  }
}
