// The encrypter's two suites and its verifier, from the built-in providers and whatever its `crypto` option gives.
import { ProviderError, providerError, refuseIf } from '../errors.ts'
import { XX, XX_HFS } from '../noise/patterns/pattern.ts'
import { suiteOf } from '../noise/suite.ts'
import { loadChaChaPoly, CHACHA_POLY } from './chacha-poly.ts'
import { loadEd25519Verifier, selfTest as testVerifier, uniform } from './ed25519.ts'
import { ML_KEM_768, loadMlKem768 } from './ml-kem.ts'
import { shapeOf } from './parameters.ts'
import { fromClassicalCrypto, isClassicalCrypto } from './providers/classical.ts'
import { allowedProviders } from './select.ts'
import { agrees } from './self-tests.ts'
import { loadSha256 } from './sha256.ts'
import { X25519, loadX25519 } from './x25519.ts'
import type { MlDsa } from './ml-dsa/interface.ts'
import type { Verifier } from './parameters.ts'
import type { ClassicalCrypto } from './providers/classical.ts'
import type { ProviderOptions } from './select.ts'
import type { Cipher, Dh, Hash, Kem } from '../noise/primitives.ts'
import type { Suite } from '../noise/suite.ts'

/** Primitives of one's own for the standard suites. The built-in providers serve the rest. */
export interface CryptoInit extends ProviderOptions {
  /** X25519, named `25519`. */
  dh?: Dh

  /** ML-KEM-768, named `MLKEM768`. It must agree with the built-in one, which is tried once. */
  kem?: Kem

  /** ChaCha20-Poly1305, named `ChaChaPoly`. */
  cipher?: Cipher

  /** SHA-256, named `SHA256`. */
  hash?: Hash

  /** Ed25519 verification, named `Ed25519`. */
  verifier?: Verifier

  /** ML-DSA-65, named `MLDSA65`. Only a node with the `identity` option uses it. */
  mlDsa?: MlDsa
}

const NAMES = { dh: X25519.name, kem: ML_KEM_768.name, cipher: CHACHA_POLY.name, hash: 'SHA256', verifier: 'Ed25519', mlDsa: 'MLDSA65' }

export const CRYPTO_KEYS = ['providers', ...Object.keys(NAMES)]

/** Checks what can be checked without running anything. */
export function parseCryptoOption (option: CryptoInit | ClassicalCrypto = {}): CryptoInit {
  // A primitive has a name, and would pass for an object with only unknown keys.
  refuseIf(
    typeof option !== 'object' || (!isClassicalCrypto(option) && 'name' in option),
    `crypto must be an ICryptoInterface, or an object with any of ${CRYPTO_KEYS.join(', ')}`
  )

  const given: CryptoInit = isClassicalCrypto(option) ? { ...fromClassicalCrypto(option), ...option } : option
  const crypto: Record<string, unknown> = { providers: [...allowedProviders(given)] }

  for (const [kind, name] of Object.entries(NAMES) as Array<[keyof typeof NAMES, string]>) {
    refuseIf(given[kind] != null && given[kind].name !== name, `crypto.${kind} must be named ${name}. For other algorithms, give a suite and a protocol id`)
    crypto[kind] = given[kind]
  }

  return crypto
}

export async function standardSuite (hybrid: boolean, crypto: CryptoInit): Promise<Suite> {
  const kem = hybrid ? await loadKem(crypto) : undefined
  const dh = crypto.dh == null ? await loadX25519(crypto) : withStandardChecks(crypto.dh)

  return suiteOf({
    pattern: hybrid ? XX_HFS : XX,
    dh,
    kem,
    cipher: crypto.cipher ?? await loadChaChaPoly(crypto),
    hash: crypto.hash ?? await loadSha256(crypto)
  }, dh)
}

export async function loadVerifier (crypto: CryptoInit): Promise<Verifier> {
  const { verifier } = crypto

  if (verifier == null) {
    return uniform(await loadEd25519Verifier(crypto))
  }

  await expectToPass(verifier.name, async () => testVerifier(verifier))

  return uniform(verifier)
}

/** The KEMs that have passed `crossCheck`, so that a process with many nodes pays for it once. */
const checkedKems = new WeakSet<Kem>()

async function loadKem (crypto: CryptoInit): Promise<Kem> {
  const own = crypto.kem

  if (own == null) {
    return loadMlKem768(crypto)
  }

  if (!checkedKems.has(own)) {
    await expectToPass(own.name, async () => crossCheck(own))
    checkedKems.add(own)
  }

  return {
    ...shapeOf(ML_KEM_768),
    provider: own.provider,
    generateKeyPair: () => own.generateKeyPair(),
    encapsulate: publicKey => own.encapsulate(publicKey)
  }
}

/**
 * A KEM that only agreed with itself could be anything, and the connection would still be called hybrid.
 * The keys here are thrown away, so the built-in KEM may be one that `providers` leaves out.
 */
async function crossCheck (own: Kem): Promise<boolean> {
  const builtIn = await loadMlKem768()

  for (const [sender, receiver] of [[builtIn, own], [own, builtIn]]) {
    const pair = await receiver.generateKeyPair()

    if (!await agrees(sender, pair).finally(() => { pair.destroy() })) {
      return false
    }
  }

  return true
}

function withStandardChecks (own: Dh): Dh {
  return {
    ...shapeOf(X25519),
    provider: own.provider,
    generateKeyPair: () => own.generateKeyPair(),
    importKeyPair: own.importKeyPair?.bind(own)
  }
}

async function expectToPass (name: string, test: () => Promise<boolean>): Promise<void> {
  const passed = await test().catch(err => { throw providerError(name, err) })

  if (!passed) {
    throw new ProviderError(`the given provider of ${name} failed its self-test`)
  }
}
