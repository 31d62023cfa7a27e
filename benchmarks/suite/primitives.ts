import { listAlgorithms, loadDh, loadEd25519, loadHash, loadKem } from 'libp2p-noise-hfs/crypto'
import { equals } from 'uint8arrays/equals'
import { DIALER } from '../measure/peers.ts'
import { PROVIDERS, fromEachProvider } from '../measure/providers.ts'
import { QUICK, repeat, wallTimes } from '../measure/rounds.ts'
import { randomBytes } from '../measure/transfer.ts'
import type { Schedule } from '../measure/rounds.ts'
import type { Cell, Findings, RunOptions } from '../report/result.ts'
import type { Dh, Hash, Kem, ProviderName, ProviderOptions, Verifier } from 'libp2p-noise-hfs/crypto'

type Operations = Record<string, () => unknown>

const SCHEDULE: Schedule = { rounds: 10, warmUpMs: 120, batchMs: 15 }

/** The cost of each public-key operation, and of hashing, on each provider. */
export async function primitives ({ quick }: RunOptions): Promise<Findings> {
  const { dh, kem } = listAlgorithms()
  const algorithms: Array<[string, (options: ProviderOptions) => Promise<Operations>]> = [
    ...dh.map((name): typeof algorithms[0] => [`X${name}`, async options => dhOperations(await loadDh(name, options))]),
    ...kem.map((name): typeof algorithms[0] => [standardName(name), async options => kemOperations(await loadKem(name, options))]),
    ['Ed25519', async options => signatureOperations(await loadEd25519(options))],
    ['SHA-256', async options => hashOperations(await loadHash('SHA256', options))]
  ]
  const rows: Cell[][] = []

  for (const [algorithm, load] of algorithms) {
    const byProvider = await fromEachProvider(load)
    const providers: ProviderName[] = [...byProvider.keys()]
    const contenders = [...byProvider.values()]

    for (const operation of Object.keys(contenders[0])) {
      const times = await wallTimes(contenders.map(operations => repeat(operations[operation])), quick ? QUICK : SCHEDULE)

      rows.push([`${algorithm} ${operation}`, ...PROVIDERS.map(provider => times[providers.indexOf(provider)] ?? '')])
    }
  }

  return { tables: [{ columns: ['Operation', ...PROVIDERS], rows }] }
}

/** The lengths of real keys, ciphertexts and secrets. */
export async function sizes (): Promise<Findings> {
  const names = listAlgorithms()
  const rows: unknown[][] = []

  for (const name of names.dh) {
    const dh = await loadDh(name)
    const pair = await dh.generateKeyPair()

    rows.push([`X${name}`, pair.publicKey.length, dh.secretKeyLength, '', (await pair.dh(pair.publicKey)).length])
  }

  for (const name of names.kem) {
    const kem = await loadKem(name)
    const { publicKey } = await kem.generateKeyPair()
    const { ciphertext, sharedSecret } = await kem.encapsulate(publicKey)

    rows.push([standardName(name), publicKey.length, kem.secretKeyLength, ciphertext.length, sharedSecret.length])
  }

  return { tables: [{ columns: ['Bytes', 'Public key', 'Stored secret key', 'Ciphertext', 'Shared secret'], rows: rows.map(row => row.map(String)) }] }
}

async function dhOperations (dh: Dh): Promise<Operations> {
  const [ours, theirs] = [await dh.generateKeyPair(), await dh.generateKeyPair()]

  check(dh, equals(await ours.dh(theirs.publicKey), await theirs.dh(ours.publicKey)))

  // A new view each time, or the provider would import the key only once.
  return { 'key generation': () => dh.generateKeyPair(), agreement: () => ours.dh(theirs.publicKey.subarray()) }
}

async function kemOperations (kem: Kem): Promise<Operations> {
  const pair = await kem.generateKeyPair()
  const { ciphertext, sharedSecret } = await kem.encapsulate(pair.publicKey)

  check(kem, equals(await pair.decapsulate(ciphertext), sharedSecret))

  return {
    'key generation': () => kem.generateKeyPair(),
    encapsulation: () => kem.encapsulate(pair.publicKey),
    decapsulation: () => pair.decapsulate(ciphertext)
  }
}

async function signatureOperations (verifier: Verifier): Promise<Operations> {
  const message = randomBytes(56)
  const signature = await DIALER.privateKey.sign(message)
  const verification = (): boolean | Promise<boolean> => verifier.verify(DIALER.privateKey.publicKey.raw, message, signature)

  check(verifier, await verification())

  return { verification }
}

function hashOperations (hash: Hash): Operations {
  const [chainingKey, secret, message] = [32, 32, 1216].map(randomBytes)

  return { 'of 1,216 bytes': () => hash.hash(message), HKDF: () => hash.hkdf(chainingKey, secret, 2) }
}

function check ({ name, provider }: Dh | Kem | Verifier, works: boolean): void {
  if (!works) {
    throw new Error(`${name} on ${provider} gave a wrong result`)
  }
}

function standardName (kemName: string): string {
  return kemName.replace('MLKEM', 'ML-KEM-')
}
