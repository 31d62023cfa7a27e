/**
 * @packageDocumentation
 *
 * A Noise engine for classical, post-quantum and hybrid patterns. It does no
 * I/O: bytes go in and bytes come out.
 *
 * @example
 *
 * ```ts
 * import { HandshakeState, suiteFromName } from 'libp2p-noise-hfs/noise'
 *
 * const suite = await suiteFromName('Noise_NNhfs_25519+MLKEM768_ChaChaPoly_SHA256')
 * const alice = new HandshakeState(suite, { role: 'initiator' })
 * const bob = new HandshakeState(suite, { role: 'responder' })
 *
 * await bob.readMessage(await alice.writeMessage())
 * await alice.readMessage(await bob.writeMessage())
 *
 * const message = alice.split().encrypt(new TextEncoder().encode('hello'))
 * const plaintext = bob.split().decrypt(message)
 * ```
 */

export { exportStaticKey, generateStaticKey, importStaticKey } from './crypto/static-keys.ts'
export { suiteFromName } from './crypto/suite-from-name.ts'
export {
  AbortError, AuthenticationError, DecryptionError, InvalidConfigError, InvalidUsageError, MalformedMessageError,
  NegotiationError, NoiseError, NonceExhaustedError, PeerError, ProviderError, UnexpectedEndError
} from './errors.ts'
export { fingerprint } from './noise/fingerprint.ts'
export { HandshakeState } from './noise/public-handshake-state.ts'
export { formatPattern, parsePattern } from './noise/patterns/notation.ts'
export { listPatterns, patternFromName } from './noise/patterns/pattern-names.ts'
export { requiredKeys } from './noise/patterns/pattern.ts'
export { createSuite } from './noise/create-suite.ts'
export type { SuiteOptions } from './crypto/suite-from-name.ts'
export type { HandshakeInit } from './noise/handshake-init.ts'
export type { Payload } from './noise/handshake-state.ts'
export type { HandshakeKeysInit } from './noise/keys.ts'
export type { PatternNames } from './noise/patterns/pattern-names.ts'
export type { Pattern, RequiredKeys, Role } from './noise/patterns/pattern.ts'
export type {
  Awaitable, Cipher, Dh, DhKeyPair, Encapsulation, Hash, Kem, KemKeyPair, KeyAlgorithm, KeyHandle, KeyPair, Primitive
} from './noise/primitives.ts'
export type { SuiteParts } from './noise/layout.ts'
export type { Suite } from './noise/suite.ts'
export type { Token } from './noise/tokens.ts'
export type { MessageTrace, MixTrace, TokenTrace, TraceEvent, TracePosition } from './noise/trace.ts'
export type { DecryptOptions, EncryptOptions, TransportState } from './noise/transport-state.ts'
