import { ProviderError } from '../errors.ts'
import { checkOptions } from '../noise/known-options.ts'
import { loadChaChaPoly } from './chacha-poly.ts'
import { loadEd25519Verifier } from './ed25519.ts'
import { loadBuiltInMlDsa } from './ml-dsa/load.ts'
import { loadMlKem768 } from './ml-kem.ts'
import { loadSha256 } from './sha256.ts'
import { loadX25519 } from './x25519.ts'
import type { Loader, PassedOver, ProviderOptions } from './select.ts'
import type { Primitive } from '../noise/primitives.ts'

/**
 * The provider of each primitive that the encrypters use. `a + b` means that
 * `a` seals short messages and `b` long ones or, for SHA-256, that `a` makes
 * digests and `b` derives keys.
 */
export type ProviderReport = Record<'X25519' | 'ML-KEM-768' | 'ChaCha20-Poly1305' | 'SHA-256' | 'Ed25519', string> & {
  /** Absent if no allowed provider has it, since only a node with the `identity` option needs it. */
  'ML-DSA-65'?: string
}

/** How the provider of one primitive was chosen. */
export interface ProviderChoice {
  /** As in a `ProviderReport`, or `undefined` if no allowed provider works. */
  provider: string | undefined

  /** The providers that came before it. Those after it were not tried. */
  passedOver: PassedOver[]
}

/** How the provider of each primitive that the encrypters use was chosen. */
export type ProviderChoices = Record<keyof ProviderReport, ProviderChoice>

const PRIMITIVES: Record<keyof ProviderReport, [name: string, load: Loader<Primitive>]> = {
  X25519: ['25519', loadX25519],
  'ML-KEM-768': ['MLKEM768', loadMlKem768],
  'ChaCha20-Poly1305': ['ChaChaPoly', loadChaChaPoly],
  'SHA-256': ['SHA256', loadSha256],
  Ed25519: ['Ed25519', loadEd25519Verifier],
  'ML-DSA-65': ['MLDSA65', loadBuiltInMlDsa]
}

/** Also says why each faster provider was passed over. A primitive that has no provider is reported, not thrown. */
export function describeProviders (options: ProviderOptions & {
  /** Asks for the reasons. */
  reasons: true
}): Promise<ProviderChoices>

/** Says which provider serves each of the encrypters' primitives on this runtime. */
export function describeProviders (options?: ProviderOptions): Promise<ProviderReport>
export async function describeProviders (options?: ProviderOptions & { reasons?: boolean }): Promise<object> {
  checkOptions('providers', options)

  const allowed = { providers: options?.providers }
  // An encrypter's whole `crypto` option may be given, and its own parts then come first.
  const parts: Array<Partial<Primitive> | undefined> = Object.values(options ?? {})
  const report: Record<string, ProviderChoice | string> = {}

  for (const [primitive, [name, builtIn]] of Object.entries(PRIMITIVES)) {
    const own = parts.find(part => part?.name === name)
    const load = own == null ? builtIn : async () => ({ name, provider: own.provider ?? 'a given provider' })

    if (options?.reasons === true) {
      report[primitive] = await choiceOf(load, allowed)
      continue
    }

    const { provider } = primitive === 'ML-DSA-65' ? await choiceOf(load, allowed) : await load(allowed)

    if (provider != null) {
      report[primitive] = provider
    }
  }

  return report
}

async function choiceOf (load: Loader<Primitive>, options: ProviderOptions): Promise<ProviderChoice> {
  const passedOver: PassedOver[] = []

  try {
    return { provider: (await load(options, passedOver)).provider, passedOver }
  } catch (err) {
    if (err instanceof ProviderError) {
      return { provider: undefined, passedOver }
    }

    throw err
  }
}
