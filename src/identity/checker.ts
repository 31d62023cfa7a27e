import { mlDsaFor } from '../crypto/ml-dsa/load.ts'
import { checkProof } from './proof.ts'
import type { NodeIdentity } from '../libp2p/options/identity-option.ts'

/** Checks the proofs of peers, and sends none. It is for the probe, which no peer should pin. */
export async function proofChecker (): Promise<NodeIdentity> {
  const mlDsa = await mlDsaFor({})

  return {
    async start () {},
    write: () => [],
    check: async (fields, context, remote) => checkProof(mlDsa, fields, context, remote.peerId)
  }
}
