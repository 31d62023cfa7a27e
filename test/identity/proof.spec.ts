import { generateKeyPair } from '@libp2p/crypto/keys'
import { expect } from 'aegir/chai'
import { fingerprintOf, mlDsaIdentity } from '../../src/identity/index.ts'
import { ML_DSA_PROOF } from '../../src/identity/proof.ts'
import { AuthenticationError, MalformedMessageError, noise, noiseHFS } from '../../src/index.ts'
import { createAttempt, passOn } from '../../src/libp2p/attempt.ts'
import { decodePayload, valuesOf } from '../../src/libp2p/handshake/payload.ts'
import { peerOf } from '../../src/noise/patterns/pattern.ts'
import { suiteFromName } from '../../src/noise.ts'
import { failureOf } from '../fixtures/async.ts'
import { concat } from '../fixtures/bytes.ts'
import { protocolName } from '../fixtures/parties.ts'
import { attempt, connect, createPeer } from '../fixtures/peers.ts'
import { pipe } from '../fixtures/pipe.ts'
import { against } from '../fixtures/scripted-peer.ts'
import { alteredIdentity, replayingIdentity, seedOf } from './provers.ts'
import type { Peer } from '../fixtures/peers.ts'

const prover = async (init = {}): Promise<Peer> => createPeer(noiseHFS({ identity: mlDsaIdentity(), ...init }))

/** The fingerprint that the dialer saw, and the one that the listener saw. */
async function fingerprints (dialer: Peer, listener: Peer): Promise<Array<string | undefined>> {
  const raw = pipe()
  const seen = raw.map(end => ({ ...createAttempt(end.direction, end), stage: 'chosen' as const }))

  await connect(dialer, listener, { raw, outbound: passOn(seen[0], raw[0], {}), inbound: passOn(seen[1], raw[1], {}) })

  return seen.map(({ fingerprint }) => fingerprint)
}

const withProof = (change: (proof: Uint8Array) => Uint8Array[]): any =>
  alteredIdentity(async (prove, context) => change((await prove(context))[0][1]).map(proof => [ML_DSA_PROOF, proof]))
const flipping = (at: number): any => withProof(proof => [proof.map((byte, i) => i === at ? byte ^ 1 : byte)])

/** Passes on a true proof for this very handshake, which another peer has made. */
async function borrowed (): Promise<any> {
  const [privateKey, honest] = [await generateKeyPair('Ed25519'), alteredIdentity(async (prove, context) => prove(context))]
  const other: any = { policies: [] }
  const local = { identityKey: concat([Uint8Array.of(8, 1, 18, 32), privateKey.publicKey.raw]) }

  honest.attach(other, privateKey, { postQuantum: true, crypto: {} })

  return alteredIdentity(async (_prove, context) => other.identity.write(context, local))
}

const WRONG: Array<[string, () => any, any, RegExp]> = [
  ['of another handshake', replayingIdentity, AuthenticationError, /is not a signature on this handshake/],
  ['for the other role', () => alteredIdentity(async (prove, context) => prove({ ...context, role: peerOf(context.role) })), AuthenticationError, /not a signature/],
  ['of another peer', borrowed, AuthenticationError, /not a signature/],
  ['with a changed key', () => flipping(100), AuthenticationError, /not a signature/],
  ['with a changed signature', () => flipping(3000), AuthenticationError, /not a signature/],
  ['whose signature can\'t be parsed', () => withProof(proof => [proof.fill(255, 1952)]), AuthenticationError, /not a signature/],
  ['that is empty', () => withProof(() => [new Uint8Array(0)]), MalformedMessageError, /has 0 bytes, and must have 5261/],
  ['that is a byte too long', () => withProof(proof => [concat([proof, Uint8Array.of(0)])]), MalformedMessageError, /has 5262 bytes/],
  ['that comes twice', () => withProof(proof => [proof, proof]), MalformedMessageError, /has 2 ML-DSA proofs/]
]

describe('the ML-DSA proof', () => {
  it('gives each end the fingerprint of the other', async () => {
    const [dialer, listener] = [await prover(), await prover()]

    expect(await fingerprints(dialer, listener)).to.deep.equal([await fingerprintOf(listener.privateKey), await fingerprintOf(dialer.privateKey)])
  })

  for (const type of ['secp256k1', 'RSA'] as const) {
    it(`works for an ${type} identity with a seed`, async () => {
      const privateKey = await generateKeyPair(type as any, 2048)
      const peer = await createPeer(noiseHFS({ identity: mlDsaIdentity({ seed: seedOf(1) }) }), { privateKey })
      const fingerprint = await fingerprintOf(privateKey, { seed: seedOf(1) })

      expect([(await fingerprints(peer, await prover()))[1], (await fingerprints(await prover(), peer))[0]]).to.deep.equal([fingerprint, fingerprint])
    })
  }

  for (const pattern of ['pqXX', 'hybridXX']) {
    it(`works on ${pattern}`, async () => {
      const name = pattern === 'pqXX' ? 'Noise_pqXX_MLKEM768_ChaChaPoly_SHA256' : protocolName('XXhfs').replace('XXhfs', pattern)
      const init = { suite: await suiteFromName(name), protocol: '/own/1' }
      const [dialer, listener] = [await prover(init), await prover(init)]

      expect(await fingerprints(dialer, listener)).to.deep.equal([await fingerprintOf(listener.privateKey), await fingerprintOf(dialer.privateKey)])
    })
  }

  it('is skipped by a peer without the option, even if it is wrong', async () => {
    const [plain, wrong] = [await createPeer(noiseHFS()), await prover({ identity: replayingIdentity() })]

    for (const pair of [[plain, await prover()], [await prover(), plain], [plain, wrong], [wrong, plain]]) {
      expect(await fingerprints(pair[0], pair[1])).to.deep.equal([undefined, undefined])
    }
  })

  it('is sent on the node\'s post-quantum encrypters alone, and under its own libp2p key alone', async () => {
    const otherKey = await generateKeyPair('Ed25519')
    const cases: Array<[any, object, number]> = [[noiseHFS({ protocol: '/own/1' }), {}, 1], [noise(), {}, 0], [noiseHFS(), { privateKey: otherKey }, 0]]

    for (const [factory, changed, proofs] of cases) {
      const peer = await createPeer(given => {
        const components = { ...given, events: new EventTarget() }

        noiseHFS({ identity: mlDsaIdentity() })(components)

        return factory({ ...components, ...changed })
      })
      const { received } = await against(peer, 'responder')

      expect(valuesOf(decodePayload(received[0]).extensions, ML_DSA_PROOF)).to.have.lengthOf(proofs)
    }
  })

  for (const [what, identity, Fault, message] of WRONG) {
    it(`fails the handshake at either end for a proof ${what}, and the dialer stays unnamed`, async () => {
      const [honest, wrong] = [await prover(), await prover({ identity: await identity() })]
      const dial = attempt(honest, wrong)

      for (const failure of [await failureOf(dial.outbound), await failureOf(attempt(wrong, honest).inbound)]) {
        expect(failure).to.be.instanceOf(Fault).with.property('message').that.matches(message)
      }

      expect(dial.raw[0].written).to.have.lengthOf(1)
    })
  }
})
