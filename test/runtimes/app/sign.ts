// Signs with the runtime's ML-DSA, for the listener to check with its own.
import { loadMlDsa } from 'libp2p-noise-hfs/crypto'

export interface SignReport {
  publicKey: number[]
  signature: number[]
  /** The runtime's own verdicts on the signature, for its message and for another. */
  verdicts: boolean[]
}

export async function sign (text: string): Promise<SignReport> {
  const mlDsa = await loadMlDsa()
  const message = new TextEncoder().encode(text)
  const pair = await mlDsa.importKeyPair(crypto.getRandomValues(new Uint8Array(32)))
  const signature = await pair.sign(message)

  return {
    publicKey: [...pair.publicKey],
    signature: [...signature],
    verdicts: [await mlDsa.verify(pair.publicKey, message, signature), await mlDsa.verify(pair.publicKey, message.subarray(1), signature)]
  }
}
