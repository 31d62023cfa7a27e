/**
 * @packageDocumentation
 *
 * Post-quantum connection encryption for js-libp2p. `noiseHFS()` runs a Noise
 * handshake that mixes X25519 with ML-KEM-768, so recorded traffic stays secret
 * while either of them holds. `noise()` reaches the peers that don't have it.
 * On Node, keep `tls()` from `@libp2p/tls` as well: it is post-quantum with Kubo.
 *
 * @example
 *
 * ```ts
 * import { createLibp2p } from 'libp2p'
 * import { noise, noiseHFS } from 'libp2p-noise-hfs'
 *
 * const node = await createLibp2p({
 *   connectionEncrypters: [noiseHFS(), noise()]
 * })
 * ```
 */

export { NoiseHFS, noise, noiseHFS } from './libp2p/encrypter.ts'
export { DowngradeDetectedError, PostQuantumRequiredError, UnexpectedPeerError } from './libp2p/errors.ts'
export { postQuantumPolicy } from './libp2p/policy/policy.ts'
export { securityOf } from './libp2p/security-of.ts'
export {
  AbortError, AuthenticationError, DecryptionError, InvalidConfigError, InvalidUsageError, MalformedMessageError,
  NegotiationError, NoiseError, NonceExhaustedError, PeerError, ProviderError, UnexpectedEndError
} from './errors.ts'
export type { ClassicalCrypto } from './crypto/providers/classical.ts'
export type { NoiseExtensions, NoiseInit } from './libp2p/options/config.ts'
export type { MlDsaIdentity } from './libp2p/options/identity-option.ts'
export type { CryptoInit } from './crypto/standard-suite.ts'
export type { NoiseComponents } from './libp2p/encrypter.ts'
export type {
  ClassicalPeer, Downgrade, PostQuantumPolicy, PostQuantumPolicyComponents, PostQuantumPolicyEvents, PostQuantumPolicyInit,
  PostQuantumReport, Refusal, RequireContext
} from './libp2p/policy/interface.ts'
export type { ConnectionSecurity } from './libp2p/security-of.ts'
export type { TranscriptBindingInit } from './libp2p/handshake/transcript-binding.ts'
