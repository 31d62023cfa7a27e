import { HandshakeState, requiredKeys, suiteFromName } from 'libp2p-noise-hfs/noise'
import { sum } from '../measure/figure.ts'
import type { Cell, Findings } from '../report/result.ts'
import type { HandshakeInit } from 'libp2p-noise-hfs/noise'

/** The lengths of real handshake messages. */
export async function wire (): Promise<Findings> {
  const rows: Cell[][] = []

  for (const base of ['NN', 'XX', 'IK', 'KK']) {
    const forms = await Promise.all([`${base}_25519`, `pq${base}_MLKEM768`, `${base}hfs_25519+MLKEM768`].map(messageLengths))

    rows.push([base, ...forms.map(lengths => `${sum(lengths)} (${lengths.join(' + ')})`)])
  }

  return { tables: [{ columns: ['Bytes', 'Classical', 'Post-quantum', 'Hybrid'], rows }] }
}

async function messageLengths (form: string): Promise<number[]> {
  const suite = await suiteFromName(`Noise_${form}_ChaChaPoly_SHA256`)
  const keys = [await suite.keyAlgorithm.generateKeyPair(), await suite.keyAlgorithm.generateKeyPair()]
  const inits = (['initiator', 'responder'] as const).map((role, i): HandshakeInit => {
    const required = requiredKeys(suite.pattern, role)

    return { role, staticKeyPair: required.staticKeyPair ? keys[i] : undefined, remoteStaticKey: required.remoteStaticKey ? keys[1 - i].publicKey : undefined }
  })
  const ends = inits.map(init => new HandshakeState(suite, init))
  const lengths: number[] = []

  for (let turn = 0; ends[0].next !== 'done'; turn ^= 1) {
    const message = await ends[turn].writeMessage()

    await ends[turn ^ 1].readMessage(message)
    lengths.push(message.length)
  }

  return lengths
}
