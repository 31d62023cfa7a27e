import { InvalidConfigError, ProviderError } from '../noise/errors.ts'
import type { Awaitable, Primitive } from '../noise/primitives.ts'

/** A source of primitives. */
export type ProviderName = 'sodium-native' | 'node:crypto' | 'webcrypto' | 'noble'

/** Limits the choice of providers. */
export interface ProviderOptions {
  /**
   * The providers that may be used. Among them, each primitive comes from the
   * fastest that passes its self-test, whatever the order here.
   *
   * @default all
   */
  providers?: readonly ProviderName[]
}

/** Makes one provider's form of an algorithm. It throws where the runtime lacks it. */
export type Candidate<T> = [provider: ProviderName, make: () => Awaitable<T>]

export type Loader<T> = (options?: ProviderOptions) => Promise<T>

const PROVIDERS: readonly ProviderName[] = ['sodium-native', 'node:crypto', 'webcrypto', 'noble']

/**
 * Returns a loader for the first of `candidates`, fastest first, that passes
 * `selfTest`. Nothing runs until it is called, and each candidate is tried once.
 */
export function firstWorking <T extends Primitive> (name: string, candidates: Array<Candidate<T>>, selfTest: (primitive: T) => Awaitable<boolean>): Loader<T> {
  const trials: Array<Promise<T | undefined>> = []

  async function trial ([provider, make]: Candidate<T>): Promise<T | undefined> {
    try {
      const primitive = Object.freeze({ ...await make(), name, provider })

      return await selfTest(primitive) ? primitive : undefined
    } catch {
      return undefined
    }
  }

  return async (options) => {
    const allowed = allowedProviders(options)

    for (const [index, candidate] of candidates.entries()) {
      const primitive = allowed.includes(candidate[0]) ? await (trials[index] ??= trial(candidate)) : undefined

      if (primitive != null) {
        return primitive
      }
    }

    throw new ProviderError(`none of the providers ${allowed.join(', ')} has a working ${name} on this runtime`)
  }
}

/** The fastest of `wanted` that is allowed and works, for an algorithm that two providers share. */
export async function loadAmong <T> (load: Loader<T>, wanted: ProviderName[], options?: ProviderOptions): Promise<T | undefined> {
  const providers = allowedProviders(options).filter(provider => wanted.includes(provider))

  return providers.length === 0 ? undefined : load({ providers }).catch(() => undefined)
}

export function allowedProviders (options?: ProviderOptions): readonly ProviderName[] {
  const providers = options?.providers ?? PROVIDERS

  if (!Array.isArray(providers) || providers.length === 0 || !providers.every(provider => PROVIDERS.includes(provider))) {
    throw new InvalidConfigError(`providers must list one or more of ${PROVIDERS.join(', ')}`)
  }

  return providers
}
