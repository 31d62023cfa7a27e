import { readFileSync } from 'node:fs'
import { generateKeyPairFromSeed } from '@libp2p/crypto/keys'
import { peerIdFromPrivateKey } from '@libp2p/peer-id'
import { sha256 } from '@noble/hashes/sha2.js'
import { bytesToHex, hexToBytes } from '@noble/hashes/utils.js'
import { ml_dsa65 as noble } from '@noble/post-quantum/ml-dsa.js'
import { expect } from 'aegir/chai'
import { mlDsaFor } from '../../src/crypto/ml-dsa/load.ts'
import { fingerprintOf } from '../../src/identity/index.ts'
import { deriveKeyPair } from '../../src/identity/key.ts'
import { ML_DSA_PROOF, checkProof, proofClaim } from '../../src/identity/proof.ts'
import { peerOf } from '../../src/noise/patterns/pattern.ts'
import { concat } from '../fixtures/bytes.ts'

const spec = readFileSync('NOISE_HFS_SPEC.md', 'utf8')
const vector = (name: string): string => spec.split(`\n| ${name} | \``)[1].split('`')[0]
const digest = (bytes: Uint8Array): string => bytesToHex(sha256(bytes))

describe('the specification\'s vectors for the ML-DSA proof', () => {
  const secret = hexToBytes(vector('secret'))

  it('give the key and the fingerprint of an Ed25519 identity, and of a seed', async () => {
    const { publicKey } = await deriveKeyPair(await mlDsaFor({}), secret)

    expect(digest(publicKey)).to.equal(vector('SHA-256 of the public key'))
    expect(await fingerprintOf(await generateKeyPairFromSeed('Ed25519', secret))).to.equal(vector('fingerprint'))
    expect(await fingerprintOf(await generateKeyPairFromSeed('Ed25519', new Uint8Array(32)), { seed: secret })).to.equal(vector('fingerprint'))
  })

  for (const role of ['initiator', 'responder'] as const) {
    it(`give the ${role}'s message and signature, which pass at the code point`, async () => {
      const peerId = peerIdFromPrivateKey(await generateKeyPairFromSeed('Ed25519', secret))
      const hash = hexToBytes(vector('h'))
      const message = proofClaim(role, peerId, hash)
      const { publicKey, secretKey } = noble.keygen(hexToBytes(vector('xi')))
      const signature = noble.sign(message, secretKey, { extraEntropy: false })
      const attempt: any = {}

      await checkProof(await mlDsaFor({}), [[ML_DSA_PROOF, concat([publicKey, signature])]], { attempt, role: peerOf(role), hash }, peerId)

      expect(spec).to.include(`ml_dsa_proof = ${ML_DSA_PROOF};`)
      expect(bytesToHex(peerId.toMultihash().bytes)).to.equal(vector('peer id'))
      expect(digest(message)).to.equal(vector(`SHA-256 of the ${role}'s message`))
      expect(digest(signature)).to.equal(vector(`SHA-256 of the ${role}'s signature`))
      expect(attempt.fingerprint).to.equal(vector('fingerprint'))
    })
  }
})
