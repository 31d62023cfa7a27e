// NOISE_HFS_SPEC.md, section 11, "The proof".
import { ML_DSA_65 } from '../crypto/ml-dsa/interface.ts'
import { AuthenticationError, MalformedMessageError } from '../errors.ts'
import { valuesOf } from '../libp2p/handshake/payload.ts'
import { concat, utf8 } from '../noise/bytes.ts'
import { peerOf } from '../noise/patterns/pattern.ts'
import { fingerprintOfKey } from './key.ts'
import type { MlDsa, MlDsaKeyPair } from '../crypto/ml-dsa/interface.ts'
import type { PayloadContext } from '../libp2p/handshake/extension.ts'
import type { Field } from '../libp2p/handshake/payload.ts'
import type { Role } from '../noise/patterns/pattern.ts'
import type { PeerId } from '@libp2p/interface'

export const ML_DSA_PROOF = 20465

const PROOF_LENGTH = ML_DSA_65.publicKeyLength + ML_DSA_65.signatureLength
const LABEL = utf8('noise-libp2p-ml-dsa-65-proof:')

/** What a proof signs. The hash covers the KEM's key and ciphertext, so the proof fits no other handshake. */
export function proofClaim (sender: Role, peerId: PeerId, hash: Uint8Array): Uint8Array {
  return concat(LABEL, Uint8Array.of(sender === 'initiator' ? 0 : 1), peerId.toMultihash().bytes, hash)
}

export async function writeProof (keyPair: MlDsaKeyPair, { role, hash }: PayloadContext, peerId: PeerId): Promise<Field> {
  return [ML_DSA_PROOF, concat(keyPair.publicKey, await keyPair.sign(proofClaim(role, peerId, hash)))]
}

/** Notes in the attempt which key the peer has proved, if any. It throws for a proof that is wrong. */
export async function checkProof (mlDsa: MlDsa, fields: Field[], { attempt, role, hash }: PayloadContext, peerId: PeerId): Promise<void> {
  const proofs = valuesOf(fields, ML_DSA_PROOF)
  const [proof] = proofs

  if (proof == null) {
    return
  }

  if (proofs.length > 1) {
    throw new MalformedMessageError(`the peer's payload has ${proofs.length} ML-DSA proofs, and may have only one`)
  }

  if (proof.length !== PROOF_LENGTH) {
    throw new MalformedMessageError(`the peer's ML-DSA proof has ${proof.length} bytes, and must have ${PROOF_LENGTH}`)
  }

  const publicKey = proof.subarray(0, ML_DSA_65.publicKeyLength)
  const signature = proof.subarray(ML_DSA_65.publicKeyLength)
  const claim = proofClaim(peerOf(role), peerId, hash)

  if (await mlDsa.verify(publicKey, claim, signature) !== true) {
    throw new AuthenticationError(`the ML-DSA proof of ${peerId} is not a signature on this handshake`)
  }

  attempt.fingerprint = fingerprintOfKey(publicKey)
}
