import { InvalidConfigError, ProviderError, reasonOf } from '../errors.ts'
import { PROVIDERS } from './providers/list.ts'
import { node } from './providers/node.ts'
import type { ProviderName } from './providers/list.ts'
import type { Offer, Provider, Share } from './providers/provider.ts'
import type { Awaitable, Primitive } from '../noise/primitives.ts'

export type { ProviderName }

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

/** A provider that was considered for a primitive and doesn't serve it. */
export interface PassedOver {
  /** Its name. */
  provider: ProviderName

  /** One line for people to read. Its wording may change. */
  reason: string
}

/** Loads a primitive, and adds the providers that it passed over to `passedOver`. */
export type Loader<T> = (options?: ProviderOptions, passedOver?: PassedOver[]) => Promise<T>

export const PROVIDER_NAMES = PROVIDERS.map(({ name }) => name)

const MAX_REASON_LENGTH = 160

/**
 * Returns a loader for one algorithm, which takes it from the first allowed provider that passes `selfTest`.
 * Nothing runs until it is called, and each provider is tried once. With `share`, node:crypto divides the work with the best of the rest.
 */
export function firstWorking <T extends Primitive> (
  name: string,
  offer: (provider: Provider) => Offer<T> | undefined,
  selfTest: (primitive: T) => Awaitable<boolean>,
  share?: Share<T>
): Loader<T> {
  const trials: Partial<Record<ProviderName, Promise<T | string>>> = {}

  /** Gives the provider's first sound implementation, or else the reason why its last one failed. */
  async function trial (provider: Provider): Promise<T | string> {
    let reason = 'it does not have this algorithm here'

    for (const offered of await offer(provider) ?? []) {
      const primitive = Object.freeze({ ...offered, name, provider: provider.name })

      try {
        if (await selfTest(primitive)) {
          return primitive
        }

        reason = 'it gave a wrong answer in its self-test'
      } catch (err) {
        reason = reasonFor(err)
      }
    }

    return reason
  }

  return async (options, passedOver = []) => {
    const allowed = allowedProviders(options)

    async function firstOf (providers: typeof PROVIDERS): Promise<T | undefined> {
      for (const provider of providers) {
        const outcome = allowed.includes(provider.name)
          ? await (trials[provider.name] ??= trial(provider).catch(reasonFor))
          : 'it is not listed in providers'

        if (typeof outcome !== 'string') {
          return outcome
        }

        passedOver.push({ provider: provider.name, reason: outcome })
      }
    }

    const best = await firstOf(PROVIDERS.filter(provider => provider !== node || share == null))
    const shared = share && await firstOf([node])
    const primitive = best != null && shared != null ? share?.(shared, best) : best ?? shared

    if (primitive == null) {
      const reasons = passedOver
        .filter(({ provider }) => allowed.includes(provider))
        .map(({ provider, reason }) => `${provider}: ${reason}`)

      throw new ProviderError(`none of the providers ${allowed.join(', ')} has a working ${name} on this runtime ` +
        `(${reasons.join('; ')}). Allow noble, or bring a provider such as libp2p-noise-hfs-native`)
    }

    return primitive
  }
}

export function allowedProviders (options?: ProviderOptions): readonly ProviderName[] {
  const providers = options?.providers ?? PROVIDER_NAMES

  if (!Array.isArray(providers) || providers.length === 0 || !providers.every(provider => PROVIDER_NAMES.includes(provider))) {
    throw new InvalidConfigError(`providers must list one or more of ${PROVIDER_NAMES.join(', ')}`)
  }

  return providers
}

/** A library's own message is safe to keep here, because a self-test handles only fixed and throwaway keys. */
function reasonFor (err: unknown): string {
  return reasonOf(err).split('\n')[0].slice(0, MAX_REASON_LENGTH)
}
