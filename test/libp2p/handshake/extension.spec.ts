import { generateKeyPair } from '@libp2p/crypto/keys'
import { ml_dsa65 as mlDsa } from '@noble/post-quantum/ml-dsa.js'
import { expect } from 'aegir/chai'
import { noiseHFS } from '../../../src/index.ts'
import { createAttempt } from '../../../src/libp2p/attempt.ts'
import { loadCredentials } from '../../../src/libp2p/handshake/credentials.ts'
import { shakeHands } from '../../../src/libp2p/handshake/handshake.ts'
import { valuesOf } from '../../../src/libp2p/handshake/payload.ts'
import { parseInit } from '../../../src/libp2p/options/config.ts'
import { RawFrameSource } from '../../../src/libp2p/stream/raw-frame-source.ts'
import { RawWire } from '../../../src/libp2p/stream/raw-wire.ts'
import { peerOf } from '../../../src/noise/patterns/pattern.ts'
import { failureOf } from '../../fixtures/async.ts'
import { bytes, concat, toHex } from '../../fixtures/bytes.ts'
import { createPeer } from '../../fixtures/peers.ts'
import { pipe } from '../../fixtures/pipe.ts'
import type { PayloadExtension } from '../../../src/libp2p/handshake/extension.ts'
import type { Role } from '../../../src/noise.ts'
import type { PipeEnd } from '../../fixtures/pipe.ts'

const keys = mlDsa.keygen()

/** Signs the sender's role and the handshake hash, in fields that the package knows nothing of. */
function proof (signedHash?: Uint8Array): PayloadExtension {
  return {
    write: ({ role, hash }) => [[1025, keys.publicKey], [1026, mlDsa.sign(concat([bytes(role), signedHash ?? hash]), keys.secretKey)]],
    check (fields, { attempt, role, hash }) {
      const [[key], [signature]] = [valuesOf(fields, 1025), valuesOf(fields, 1026)]

      if (key != null && !mlDsa.verify(signature, concat([bytes(peerOf(role)), hash]), key)) {
        throw new Error('the proof is wrong')
      }

      Object.assign(attempt, { provedKey: key && toHex(key) })
    }
  }
}

/** Resolves to the key that the peer proved, as the policy saw it if this side dialed. */
async function run (role: Role, raw: PipeEnd, extension: PayloadExtension): Promise<string | undefined> {
  const wire = new RawWire(new RawFrameSource(raw))
  const credentials = await loadCredentials(parseInit(true, {}, () => {}), await generateKeyPair('Ed25519'))
  const attempt: any = createAttempt(raw.direction, raw)
  let atDecision: string | undefined

  attempt.admit = async () => { atDecision = attempt.provedKey }
  await shakeHands(wire, { role, credentials, attempt, extensions: [extension], onMessage () {} })

  return role === 'initiator' ? atDecision : attempt.provedKey
}

describe('a new payload extension', () => {
  it('signs the handshake hash, and its finding reaches the decision', async () => {
    const raw = pipe()

    expect(await Promise.all([run('initiator', raw[0], proof()), run('responder', raw[1], proof())])).to.deep.equal(Array(2).fill(toHex(keys.publicKey)))
  })

  it('refuses a peer before the dialer reveals itself', async () => {
    const raw = pipe()

    void run('responder', raw[1], proof(new Uint8Array(32)))

    expect((await failureOf(run('initiator', raw[0], proof()))).message).to.equal('the proof is wrong')
    expect(raw[0].written).to.have.lengthOf(1)
  })

  it('is skipped by a peer that lacks it', async () => {
    const [raw, { encrypter }] = [pipe(), await createPeer(noiseHFS())]
    const [proved] = await Promise.all([run('initiator', raw[0], proof()), encrypter.secureInbound(raw[1])])

    expect(proved).to.equal(undefined)
  })
})
