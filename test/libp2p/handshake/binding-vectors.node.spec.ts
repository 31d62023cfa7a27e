import { readFileSync } from 'node:fs'
import path from 'node:path'
import { generateKeyPairFromSeed } from '@libp2p/crypto/keys'
import { expect } from 'aegir/chai'
import { loadEd25519 } from '../../../src/crypto/index.ts'
import { LocalIdentity, RemoteIdentity } from '../../../src/libp2p/handshake/identity.ts'
import { decodePayload, encodePayload } from '../../../src/libp2p/handshake/payload.ts'
import { canonical, signPayload, verifyPayload } from '../../../src/libp2p/handshake/transcript-binding.ts'
import { bytes, fromHex, toHex } from '../../fixtures/bytes.ts'

const folder = process.env.NOISE_VECTORS ?? ''

describe('the published transcript binding vectors', () => {
  for (const variant of ['extension', 'identity'] as const) {
    it(`match for variant ${variant}${folder === '' ? ' (skipped: NOISE_VECTORS is not set)' : ''}`, async function () {
      if (folder === '') {
        return this.skip()
      }

      const file = JSON.parse(readFileSync(path.join(folder, 'transcript-binding.json'), 'utf8'))
      const staticKey = fromHex(file.noise_static_public_key)
      const hash = fromHex(file.payload_hash)
      const identity = await LocalIdentity.create(await generateKeyPairFromSeed('Ed25519', fromHex(file.identity_key_seed)), staticKey)

      expect(file.vectors).to.have.lengthOf(5)

      for (const vector of file.vectors) {
        const binding = { mode: 'enforce', variant, protocols: vector.protocols, sends: true, required: true } as const
        const written = encodePayload({ identityKey: identity.identityKey, webtransportCerthashes: [], streamMuxers: [], ...await signPayload(identity, binding, hash) })
        const read = decodePayload(fromHex(vector[`${variant}_variant_payload`]))

        expect(toHex(canonical(vector.protocols.map(bytes)))).to.equal(vector.canonical_protocols)
        expect(toHex(written)).to.equal(vector[`${variant}_variant_payload`])
        expect(await verifyPayload(new RemoteIdentity(read.identityKey, await loadEd25519()), binding, read, staticKey, hash)).to.deep.equal(vector.protocols)
      }
    })
  }
})
