// Nodes whose proofs are wrong in a chosen way.
import { mlDsaIdentity } from '../../src/identity/index.ts'
import type { MlDsaIdentity } from '../../src/identity/index.ts'
import type { PayloadContext } from '../../src/libp2p/handshake/extension.ts'
import type { Field } from '../../src/libp2p/handshake/payload.ts'

export const seedOf = (byte: number): Uint8Array => new Uint8Array(32).fill(byte)

/** Sends what `change` gives. `prove` makes the true fields for a context. */
export function alteredIdentity (change: (prove: (context: PayloadContext) => Promise<Field[]>, context: PayloadContext) => Promise<Field[]>): MlDsaIdentity {
  const honest = mlDsaIdentity()

  return {
    ...honest,
    attach (node, privateKey, config) {
      const own: any = { policies: [] }

      honest.attach(own, privateKey, config)
      node.identity = { async start () {}, check () {}, write: async (context, local) => change(async changed => own.identity.write(changed, local), context) }
    }
  }
}

/** Sends a true proof of another handshake, as someone does who has recorded one and can forge the classical signature. */
export const replayingIdentity = (): MlDsaIdentity => alteredIdentity(async (prove, context) => prove({ ...context, hash: new Uint8Array(32) }))
