// The 32 bytes from which a node's ML-DSA key is derived. A quantum computer must not be able to find them.
import { generateKeyPairFromSeed } from '@libp2p/crypto/keys'
import { equalBytes } from '@noble/curves/utils.js'
import { InvalidConfigError, refuseIf } from '../errors.ts'
import { OPTIONS } from '../libp2p/options/known-options.ts'
import { describeBytes, isBytes } from '../noise/bytes.ts'
import { optionsCheck } from '../options/check-options.ts'
import type { PrivateKey } from '@libp2p/interface'

const SECRET_LENGTH = 32
const CURE = `give it mlDsaIdentity({ seed }), with ${SECRET_LENGTH} random bytes that you keep beside its private key`

/** The options of `mlDsaIdentity`. */
export interface MlDsaIdentityInit {
  /**
   * 32 secret random bytes, from which the ML-DSA key is derived. A node with a secp256k1 or RSA
   * identity needs them. A new seed rotates the key, and leaves the peer id as it is.
   *
   * @default the seed of the node's Ed25519 identity
   */
  seed?: Uint8Array
}

const checkOptions = optionsCheck({
  identity: { place: 'in the options of mlDsaIdentity()', keys: ['seed'] },
  policy: OPTIONS.policy
}, [])

/** Checks the options, and gives a copy of their seed. */
export function parseSeed (init: MlDsaIdentityInit | undefined): Uint8Array | undefined {
  refuseIf(isBytes(init), 'the seed goes in an object: write mlDsaIdentity({ seed })')
  checkOptions('identity', init)

  if (init?.seed == null) {
    return undefined
  }

  refuseIf(!isBytes(init.seed, SECRET_LENGTH), `seed must be ${SECRET_LENGTH} bytes, and is ${describeBytes(init.seed)}`)

  return new Uint8Array(init.seed)
}

/**
 * Gives the secret for the ML-DSA key. A quantum computer can find a secp256k1 or RSA secret, so those can't be used. For Ed25519
 * it finds only a hash of the seed, so the seed is safe.
 */
export function chooseSecret ({ type, raw, publicKey }: PrivateKey, seed: Uint8Array | undefined): Uint8Array {
  if (seed != null) {
    refuseIf(isPartOf(publicKey.raw, seed), `the seed is taken from this node's public key: ${CURE}`)
    refuseIf(type !== 'Ed25519' && isBytes(raw) && isPartOf(raw, seed), `the seed is taken from this node's ${type} key, which a quantum computer can find: ${CURE}`)

    return seed
  }

  refuseIf(type !== 'Ed25519', `a quantum computer can find this node's ${type} key, so no ML-DSA key is derived from that: ${CURE}`)

  if (!isBytes(raw) || raw.length < SECRET_LENGTH) {
    throw hiddenSeed()
  }

  return new Uint8Array(raw.subarray(0, SECRET_LENGTH))
}

/** Checks that `secret` really is the key's seed. A key that signs elsewhere, such as in hardware, may have public bytes in `raw`. */
export async function checkIsSeedOf (privateKey: PrivateKey, secret: Uint8Array): Promise<void> {
  const { publicKey } = await generateKeyPairFromSeed('Ed25519', secret)

  if (!publicKey.equals(privateKey.publicKey)) {
    throw hiddenSeed()
  }
}

/**
 * A quantum computer can find the static key, so that must not be the ML-DSA secret. The first and last bytes are not compared,
 * since X25519 changes them.
 */
export function checkIsNotStaticKey (secret: Uint8Array, staticNoiseKey: Uint8Array | undefined): void {
  refuseIf(
    staticNoiseKey != null && isPartOf(staticNoiseKey, secret.subarray(1, -1)),
    'staticNoiseKey is the secret of this node\'s ML-DSA key, and a quantum computer can find a static key: give it bytes of its own'
  )
}

function isPartOf (whole: Uint8Array, part: Uint8Array): boolean {
  return whole.some((_, start) => equalBytes(new Uint8Array(whole.subarray(start, start + part.length)), part))
}

function hiddenSeed (): Error {
  return new InvalidConfigError(`this node's Ed25519 key doesn't show its seed: ${CURE}`)
}
