/**
 * @packageDocumentation
 *
 * The built-in primitives. Each comes from the fastest provider that passes a
 * self-test on this runtime, chosen on first use.
 *
 * @example
 *
 * ```ts
 * import { describeProviders, loadKem } from 'libp2p-noise-hfs/crypto'
 *
 * console.log(await describeProviders())
 *
 * const kem = await loadKem('MLKEM768', { providers: ['noble'] })
 * ```
 */

export { listAlgorithms, loadCipher, loadDh, loadHash, loadKem } from './algorithms.ts'
export { loadEd25519 } from './ed25519.ts'
export { loadMlDsa } from './ml-dsa/load.ts'
export { describeProviders } from './report.ts'
export type { AlgorithmNames } from './algorithms.ts'
export type { MlDsa, MlDsaKeyPair } from './ml-dsa/interface.ts'
export type { Verifier } from './parameters.ts'
export type { ProviderChoice, ProviderChoices, ProviderReport } from './report.ts'
export type { PassedOver, ProviderName, ProviderOptions } from './select.ts'
export type { Cipher, Dh, DhKeyPair, Encapsulation, Hash, Kem, KemKeyPair } from '../noise/primitives.ts'
