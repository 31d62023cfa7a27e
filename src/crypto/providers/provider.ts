import type { Awaitable, Cipher, Dh, Hash, Kem } from '../../noise/primitives.ts'
import type { CipherParameters, DhParameters, HashParameters, KemParameters, Verifier } from '../parameters.ts'

/**
 * A provider's implementations of one algorithm, fastest first, or none if it lacks the algorithm.
 * There are several where releases of a runtime differ. The first that passes the self-test is used.
 */
export type Offer<T> = Awaitable<T[]>

/** For a provider that is the fastest at only a part of the work: gives the rest to the best of the other providers. */
export type Share<T> = (own: T, other: T) => T

/**
 * One library's primitives. A method may throw where the runtime lacks something, and its message becomes
 * the reason why the provider was passed over. Every array that a primitive returns must be the whole of
 * its own ArrayBuffer, and `decrypt` returns `undefined` for a wrong or missing tag and for nothing else.
 */
export interface Provider<Name extends string = string> {
  readonly name: Name

  dh?(algorithm: DhParameters): Offer<Dh>
  kem?(algorithm: KemParameters): Offer<Kem>
  cipher?(algorithm: CipherParameters): Offer<Cipher>
  hash?(algorithm: HashParameters): Offer<Hash>
  verifier?(): Offer<Verifier>

  /** Only node:crypto has these. */
  shareChaChaPoly?: Share<Cipher>
  shareSha256?: Share<Hash>
}

/** Libraries throw for a wrong tag, and only the message tells that from a failure of their own, which is thrown on. */
export function rethrowUnlessBadTag (err: unknown, badTag: RegExp): undefined {
  if (!badTag.test((err as Error | undefined)?.message ?? '')) {
    throw err
  }
}
