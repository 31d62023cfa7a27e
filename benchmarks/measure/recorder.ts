import { loadCipher, loadDh, loadEd25519, loadHash, loadKem } from 'libp2p-noise-hfs/crypto'
import type { CryptoInit } from 'libp2p-noise-hfs'
import type { Cipher, Dh, Hash, Kem, Verifier } from 'libp2p-noise-hfs/crypto'

type Note = (operation: string, again: () => unknown) => void

export interface Recorder {
  /** The primitives that record, for an encrypter's `crypto` option. */
  crypto: CryptoInit

  /** For each operation, a function for each call to it, which does the same work again. */
  calls: Map<string, Array<() => unknown>>
}

/** Arguments are copied, since the engine wipes them, and key pairs have stand-ins, since it destroys them. */
export async function createRecorder (own: CryptoInit = {}): Promise<Recorder> {
  const calls: Recorder['calls'] = new Map()
  const note: Note = (operation, again) => { calls.set(operation, [...calls.get(operation) ?? [], again]) }

  return {
    calls,
    crypto: {
      dh: await recordDh(own.dh ?? await loadDh('25519'), note),
      kem: await recordKem(own.kem ?? await loadKem('MLKEM768'), note),
      cipher: recordCipher(own.cipher ?? await loadCipher('ChaChaPoly'), note),
      hash: recordHash(own.hash ?? await loadHash('SHA256'), note),
      verifier: recordVerifier(own.verifier ?? await loadEd25519(), note)
    }
  }
}

async function recordDh (dh: Dh, note: Note): Promise<Dh> {
  const standIn = await dh.generateKeyPair()
  const seen = new WeakSet<Uint8Array>()

  return {
    ...dh,
    async generateKeyPair () {
      const pair = await dh.generateKeyPair()
      note('X25519 key generation', () => dh.generateKeyPair())

      return {
        publicKey: pair.publicKey,
        destroy: () => { pair.destroy() },
        dh (publicKey) {
          const copy = new Uint8Array(publicKey)

          // A provider imports each array once, so a key's first use must come as a new view each time.
          note('X25519 agreement', seen.has(publicKey) ? () => standIn.dh(copy) : () => standIn.dh(copy.subarray()))
          seen.add(publicKey)

          return pair.dh(publicKey)
        }
      }
    }
  }
}

async function recordKem (kem: Kem, note: Note): Promise<Kem> {
  const standIn = await kem.generateKeyPair()
  const { ciphertext } = await kem.encapsulate(standIn.publicKey)

  return {
    ...kem,
    encapsulate: recorded(note, 'ML-KEM-768 encapsulation', publicKey => kem.encapsulate(publicKey)),
    async generateKeyPair () {
      const pair = await kem.generateKeyPair()
      note('ML-KEM-768 key generation', () => kem.generateKeyPair())

      return {
        publicKey: pair.publicKey,
        destroy: () => { pair.destroy() },
        decapsulate: recorded(note, 'ML-KEM-768 decapsulation', (input: Uint8Array) => pair.decapsulate(input), () => standIn.decapsulate(ciphertext))
      }
    }
  }
}

function recordCipher (cipher: Cipher, note: Note): Cipher {
  return {
    name: cipher.name,
    encrypt: recorded(note, 'ChaCha20-Poly1305', cipher.encrypt.bind(cipher)),
    decrypt: recorded(note, 'ChaCha20-Poly1305', cipher.decrypt.bind(cipher))
  }
}

function recordHash (hash: Hash, note: Note): Hash {
  return {
    name: hash.name,
    hashLength: hash.hashLength,
    hash: recorded(note, 'SHA-256', hash.hash.bind(hash)),
    hkdf: recorded(note, 'HKDF', hash.hkdf.bind(hash))
  }
}

function recordVerifier (verifier: Verifier, note: Note): Verifier {
  return { name: verifier.name, verify: recorded(note, 'Ed25519 verification', verifier.verify.bind(verifier)) }
}

function recorded <Args extends unknown[], Value> (note: Note, operation: string, call: (...args: Args) => Value, again = call): (...args: Args) => Value {
  return (...args) => {
    const copies = args.map(arg => arg instanceof Uint8Array ? new Uint8Array(arg) : arg) as Args

    note(operation, () => again(...copies))

    return call(...args)
  }
}
