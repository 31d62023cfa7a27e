import assert from 'node:assert/strict'
import { generateKeyPairFromSeed } from '@libp2p/crypto/keys'
import { peerIdFromPrivateKey } from '@libp2p/peer-id'
import { mlDsaFor } from '../../src/crypto/ml-dsa/load.ts'
import { deriveKeyPair, fingerprintOfKey } from '../../src/identity/key.ts'
import { ML_DSA_PROOF, checkProof, writeProof } from '../../src/identity/proof.ts'
import { InvalidConfigError, PeerError } from '../../src/index.ts'
import { decodePayload, encodePayload, valuesOf } from '../../src/libp2p/handshake/payload.ts'
import { parsePins } from '../../src/libp2p/policy/pins-option.ts'
import { patterned } from '../fixtures/bytes.ts'
import { edit } from './edit.ts'
import { expectRefusal, once } from './target.ts'
import type { Target } from './target.ts'
import type { Attempt } from '../../src/libp2p/attempt.ts'

const hash = patterned(32)

const genuine = once(async () => {
  const peerId = peerIdFromPrivateKey(await generateKeyPairFromSeed('Ed25519', hash))
  const providers = await Promise.all([{}, { providers: ['noble'] as const }].map(mlDsaFor))
  const keyPair = await deriveKeyPair(providers[0], hash)
  const [, proof] = await writeProof(keyPair, { attempt: {} as Attempt, role: 'responder', hash }, peerId)

  return { peerId, providers, proof, fingerprint: fingerprintOfKey(keyPair.publicKey) }
})

const payloadWith = (...proofs: Uint8Array[]): Uint8Array =>
  encodePayload({ identityKey: patterned(4), identitySig: patterned(4), extensions: proofs.map(proof => [ML_DSA_PROOF, proof]) })

/** The input edits a genuine proof. Its first byte chooses the provider, and whether the edits also reach the protobuf around the proof. */
export const proof: Target = {
  inputs: 40_000,
  maxLength: 33,
  // The protobuf's lengths, the key's seed, and the signature's challenge and hints.
  seeds: () => [0, 1, 2, 3, 4].flatMap(mode => [13, 19, 1960, 5205, 5260].map(at => Uint8Array.of(mode, 0, at >> 8, at & 255, at & 1))),
  async run (input) {
    const { peerId, providers, proof, fingerprint } = await genuine()
    const [mode = 0] = input
    const edits = input.subarray(1)
    const inside = (mode & 4) === 0 ? [edit(proof, edits)] : [edit(proof, edits), proof]
    const bytes = (mode & 2) === 0 ? payloadWith(...inside) : edit(payloadWith(proof), edits)
    const attempt = {} as Attempt
    let sent: Uint8Array[] = []

    try {
      const { extensions } = decodePayload(bytes)

      sent = valuesOf(extensions, ML_DSA_PROOF)
      await checkProof(providers[mode & 1], extensions, { attempt, role: 'initiator', hash }, peerId)
      assert(sent.length === 0 || attempt.fingerprint != null, 'a proof was passed over')
    } catch (err) {
      expectRefusal(err, PeerError)
    }

    const isGenuine = sent.length === 1 && Buffer.compare(sent[0], proof) === 0

    assert.equal(attempt.fingerprint, isGenuine ? fingerprint : undefined)
  }
}

/** The option `pins`, as a line with a peer id and then a line for each fingerprint. */
export const pins: Target = {
  inputs: 100_000,
  maxLength: 300,
  words: ['/p2p/', '"', ', ', '\n', ':', '__proto__'],
  async seeds () {
    const { peerId, fingerprint } = await genuine()

    return [peerId, peerId.toCID(), 'QmYyQSo1c1Ym7orWxLYvCrM2EmxFTANf8wXmmE7DWjhx5N'].map(id => `${id}\n${fingerprint}\n${fingerprint.toUpperCase()}`)
  },
  run (input) {
    const [id, ...fingerprints] = input.toString().split('\n')
    let parsed

    try {
      parsed = parsePins({ [id]: fingerprints }, [])
    } catch (err) {
      expectRefusal(err, InvalidConfigError)

      return
    }

    assert.deepEqual([...parsed.values()], [fingerprints.map(text => text.toLowerCase().replace(/[^0-9a-f]/g, ''))])
  }
}
