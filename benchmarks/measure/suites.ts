import { noise } from 'libp2p-noise-hfs'
import { HandshakeState, requiredKeys, suiteFromName } from 'libp2p-noise-hfs/noise'
import { equals } from 'uint8arrays/equals'
import type { EncrypterFactory } from './peers.ts'
import type { HandshakeInit, Suite } from 'libp2p-noise-hfs/noise'

export const BASE_PATTERNS = ['NN', 'XX', 'IK', 'KK']

export const FORMS = ['Classical', 'Post-quantum', 'Hybrid']

/** A base pattern's suites in the order of `FORMS`, on the same providers. */
export async function formsOf (base: string): Promise<Suite[]> {
  return Promise.all([`${base}_25519`, `pq${base}_MLKEM768`, `${base}hfs_25519+MLKEM768`].map(async name => suiteFromName(`Noise_${name}_ChaChaPoly_SHA256`)))
}

/** The libp2p encrypter for XX, pqXX and XXhfs, by the pattern's name. */
export async function xxEncrypters (): Promise<Array<[string, EncrypterFactory]>> {
  return (await formsOf('XX')).map(suite => [suite.pattern.name, noise({ suite, protocol: '/benchmark/1.0.0' })])
}

/** Returns a function that runs both ends of a handshake on the engine alone, and gives each message's length. */
export async function bareHandshake (suite: Suite): Promise<() => Promise<number[]>> {
  const keys = [await suite.keyAlgorithm.generateKeyPair(), await suite.keyAlgorithm.generateKeyPair()]
  const inits = (['initiator', 'responder'] as const).map((role, i): HandshakeInit => {
    const required = requiredKeys(suite.pattern, role)

    return { role, staticKeyPair: required.staticKeyPair ? keys[i] : undefined, remoteStaticKey: required.remoteStaticKey ? keys[1 - i].publicKey : undefined }
  })

  return async () => {
    const ends = inits.map(init => new HandshakeState(suite, init))
    const lengths: number[] = []

    for (let turn = 0; ends[0].next !== 'done'; turn ^= 1) {
      const message = await ends[turn].writeMessage()

      await ends[turn ^ 1].readMessage(message)
      lengths.push(message.length)
    }

    if (!equals(ends[0].handshakeHash as Uint8Array, ends[1].handshakeHash as Uint8Array)) {
      throw new Error(`the two ends of ${suite.name} have different handshake hashes`)
    }

    ends.forEach(end => { end.split().destroy() })

    return lengths
  }
}
