import { ProviderError } from 'libp2p-noise-hfs'
import type { ProviderName, ProviderOptions } from 'libp2p-noise-hfs/crypto'

const PROVIDERS: ProviderName[] = ['sodium-native', 'node:crypto', 'webcrypto', 'noble']

/** A primitive from each provider that has it on this runtime. */
export async function fromEachProvider <T> (load: (options: ProviderOptions) => Promise<T>): Promise<Map<ProviderName, T>> {
  const found = new Map<ProviderName, T>()

  for (const provider of PROVIDERS) {
    try {
      found.set(provider, await load({ providers: [provider] }))
    } catch (err) {
      if (!(err instanceof ProviderError)) {
        throw err
      }
    }
  }

  return found
}
