import { readFileSync } from 'node:fs'
import path from 'node:path'
import { generateKeyPairFromSeed } from '@libp2p/crypto/keys'
import { expect } from 'aegir/chai'
import { loadEd25519 } from '../../../src/crypto/index.ts'
import { createAttempt } from '../../../src/libp2p/attempt.ts'
import { checkPayload, writePayload } from '../../../src/libp2p/handshake/handshake.ts'
import { LocalIdentity } from '../../../src/libp2p/handshake/identity.ts'
import { TranscriptBinding, canonical } from '../../../src/libp2p/handshake/transcript-binding.ts'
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
        const binding = new TranscriptBinding({ binding: { mode: 'require', variant }, postQuantum: false }, vector.protocols, () => {})
        const attempt = { ...createAttempt('outbound', {} as any), protocol: vector.protocols[0] }
        const init = { role: 'initiator' as const, credentials: { identity, verifier: await loadEd25519() }, attempt, extensions: [binding] }

        await checkPayload(init, fromHex(vector[`${variant}_variant_payload`]), staticKey, hash)

        expect(toHex(canonical(vector.protocols.map(bytes)))).to.equal(vector.canonical_protocols)
        expect(toHex(await writePayload(init, hash))).to.equal(vector[`${variant}_variant_payload`])
        expect(attempt.signedProtocols).to.deep.equal(vector.protocols)
      }
    })
  }
})
