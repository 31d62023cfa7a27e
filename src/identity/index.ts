/**
 * @packageDocumentation
 *
 * Authentication that holds against a quantum computer. With `mlDsaIdentity()`, each hybrid handshake
 * carries an ML-DSA-65 signature, and `postQuantumPolicy` pins the key that a peer proves.
 *
 * @example
 *
 * ```ts
 * import { createLibp2p } from 'libp2p'
 * import { noise, noiseHFS, postQuantumPolicy } from 'libp2p-noise-hfs'
 * import { fingerprintOf, mlDsaIdentity } from 'libp2p-noise-hfs/identity'
 *
 * const node = await createLibp2p({
 *   connectionEncrypters: [noiseHFS({ identity: mlDsaIdentity() }), noise()],
 *   services: { postQuantum: postQuantumPolicy({ require: 'known-peers' }) }
 * })
 *
 * console.log(await fingerprintOf(node))
 * ```
 */

export { fingerprintOf } from './fingerprint-of.ts'
export { mlDsaIdentity } from './ml-dsa-identity.ts'
export type { MlDsaIdentityInit } from './secret.ts'
export type { MlDsaIdentity } from '../libp2p/options/identity-option.ts'
