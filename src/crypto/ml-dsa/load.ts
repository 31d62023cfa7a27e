import { ProviderError } from '../../errors.ts'
import { checkOptions } from '../../noise/known-options.ts'
import { firstWorking } from '../select.ts'
import { ML_DSA_65 } from './interface.ts'
import { nobleMlDsa } from './noble.ts'
import { nodeMlDsa } from './node.ts'
import { selfTest } from './self-test.ts'
import { uniform } from './uniform.ts'
import { webMlDsa } from './webcrypto.ts'
import type { MlDsa } from './interface.ts'
import type { Offer } from '../providers/provider.ts'
import type { ProviderOptions } from '../select.ts'
import type { CryptoInit } from '../standard-suite.ts'

/** These aren't methods of the providers, because the encrypter's bundle would then carry them. */
const OFFERS: Partial<Record<string, () => Offer<MlDsa>>> = { 'node:crypto': nodeMlDsa, webcrypto: webMlDsa, noble: nobleMlDsa }

export const loadBuiltInMlDsa = firstWorking(ML_DSA_65.name, provider => OFFERS[provider.name]?.(), selfTest)

/** The self-test of each given provider, so that a process with many nodes pays for it once. */
const trials = new WeakMap<MlDsa, Promise<MlDsa>>()

/** ML-DSA-65, from the fastest provider that works. All providers give the same verdicts through it, and their signatures are hedged. */
export async function loadMlDsa (options?: ProviderOptions): Promise<MlDsa> {
  checkOptions('providers', options)

  return uniform(await loadBuiltInMlDsa(options))
}

/** The ML-DSA of an encrypter with this `crypto` option. */
export async function mlDsaFor (crypto: CryptoInit): Promise<MlDsa> {
  const given = crypto.mlDsa

  if (given == null) {
    return uniform(await loadBuiltInMlDsa(crypto))
  }

  const trial = trials.get(given) ?? tested(uniform(given))
  trials.set(given, trial)

  try {
    return await trial
  } catch (err) {
    // The failure may be a passing one, so the next caller tries again.
    trials.delete(given)

    throw err
  }
}

async function tested (mlDsa: MlDsa): Promise<MlDsa> {
  if (!await selfTest(mlDsa)) {
    throw new ProviderError(`the given provider of ${ML_DSA_65.name} failed its self-test`)
  }

  return mlDsa
}
