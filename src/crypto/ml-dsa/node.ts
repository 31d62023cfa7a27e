import { hexToBytes } from '@noble/hashes/utils.js'
import { concat, outsideHeap } from '../../noise/bytes.ts'
import { adopt, nodeCrypto, untraced } from '../providers/node.ts'
import { ML_DSA_65 } from './interface.ts'
import type { MlDsa, MlDsaKeyPair } from './interface.ts'
import type { KeyObject, VerifyKeyObjectInput } from 'node:crypto'

const KEY_TYPE = 'ml-dsa-65'

/** The DER before a seed in PKCS #8, and before a public key in a SubjectPublicKeyInfo. */
const PKCS8_PREFIX = hexToBytes('3034020100300b060960864801650304031204228020')
const SPKI_PREFIX = hexToBytes('308207b2300b0609608648016503040312038207a100')

/** Raw keys are the faster, and the first releases with ML-DSA lack them. */
export function nodeMlDsa (): MlDsa[] {
  return [
    withKeysAs(publicKey => ({ format: 'raw-public', asymmetricKeyType: KEY_TYPE, key: publicKey })),
    withKeysAs(publicKey => ({ format: 'der', type: 'spki', key: concat(SPKI_PREFIX, publicKey) }))
  ]
}

function withKeysAs (encode: (publicKey: Uint8Array) => object): MlDsa {
  const crypto = nodeCrypto()

  return {
    name: ML_DSA_65.name,
    importKeyPair,
    verify: (publicKey, message, signature) =>
      untraced(() => crypto.verify(null, message, encode(publicKey) as VerifyKeyObjectInput, signature))
  }
}

function importKeyPair (seed: Uint8Array): MlDsaKeyPair {
  const crypto = nodeCrypto()
  let privateKey: KeyObject | undefined = importSeed(seed)

  // Node 22's OpenSSL parses the key, though Node doesn't know its type and can't be relied on to sign or verify with it.
  if (privateKey.asymmetricKeyType !== KEY_TYPE) {
    throw new Error('it has no ML-DSA, which came in Node 24.6')
  }

  return {
    publicKey: adopt(crypto.createPublicKey(privateKey).export({ format: 'der', type: 'spki' }).subarray(SPKI_PREFIX.length)),
    // The asynchronous form takes longer, and would wait behind the file and DNS calls in the thread pool.
    sign: message => adopt(crypto.sign(null, message, privateKey as KeyObject)),
    destroy: () => { privateKey = undefined }
  }
}

function importSeed (seed: Uint8Array): KeyObject {
  const der = outsideHeap(PKCS8_PREFIX.length + seed.length)

  der.set(PKCS8_PREFIX)
  der.set(seed, PKCS8_PREFIX.length)

  try {
    return nodeCrypto().createPrivateKey({ key: Buffer.from(der.buffer), format: 'der', type: 'pkcs8' })
  } finally {
    der.fill(0)
  }
}
