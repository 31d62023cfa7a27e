import { pureJsCrypto as chainsafeCrypto } from '@chainsafe/libp2p-noise'
import { generateKeyPair } from '@libp2p/crypto/keys'
import { pureJsCrypto } from '@libp2p/noise'
import { x25519 } from '@noble/curves/ed25519.js'
import { ml_kem768 as mlKem768 } from '@noble/post-quantum/ml-kem.js'
import { expect } from 'aegir/chai'
import { loadEd25519 } from '../../../src/crypto/index.ts'
import { NoiseHFS, noise, noiseHFS } from '../../../src/index.ts'
import { staticKeyClaim } from '../../../src/libp2p/handshake/identity.ts'
import { createSuite, parsePattern, suiteFromName } from '../../../src/noise.ts'
import { failureOf, readAll, tick } from '../../fixtures/async.ts'
import { bytes, patterned, text } from '../../fixtures/bytes.ts'
import { protocolName } from '../../fixtures/parties.ts'
import { decodePayload } from '../../fixtures/payload.ts'
import { ENCRYPTERS, attempt, connect, createPeer } from '../../fixtures/peers.ts'
import { against } from '../../fixtures/scripted-peer.ts'
import type { Kem } from '../../../src/noise.ts'
import type { Factory } from '../../fixtures/peers.ts'

async function talk (dialer: Factory, listener: Factory): Promise<Awaited<ReturnType<typeof connect>>> {
  const link = await connect(await createPeer(dialer), await createPeer(listener))

  for (const [from, to] of [[link.outbound, link.inbound], [link.inbound, link.outbound]]) {
    from.connection.send(bytes('hello'))
    expect(text((await readAll(to.connection, 5)).data)).to.equal('hello')
  }

  return link
}

describe('encrypter options', () => {
  it('can be given to the class', async () => {
    expect((await createPeer(noiseHFS())).encrypter).to.be.instanceOf(NoiseHFS)
    await talk(components => new NoiseHFS(components), noiseHFS())
  })

  for (const [name, factory] of ENCRYPTERS) {
    it(`${name} uses staticNoiseKey, and leaves it unchanged`, async () => {
      const staticNoiseKey = patterned(32, 5)

      for (const crypto of [undefined, pureJsCrypto]) {
        const peer = await createPeer(factory({ staticNoiseKey, crypto }))
        const { identitySig } = decodePayload((await against(peer, 'responder')).received[0])

        expect(await peer.privateKey.publicKey.verify(staticKeyClaim(x25519.getPublicKey(patterned(32, 5))), identitySig)).to.equal(true)
        expect(staticNoiseKey).to.deep.equal(patterned(32, 5))
      }
    })

    it(`${name} binds prologueBytes`, async () => {
      await talk(factory({ prologueBytes: bytes('a') }), factory({ prologueBytes: bytes('a') }))

      const err = await failureOf(attempt(await createPeer(factory({ prologueBytes: bytes('a') })), await createPeer(factory())).outbound)
      expect(err.message).to.match(/initiator at message 2: decryption failed.*same prologue/)
    })

    it(`${name} passes extensions`, async () => {
      const webtransportCerthashes = [patterned(34), patterned(34, 1)]
      const { outbound, inbound } = await talk(factory(), factory({ extensions: { webtransportCerthashes } }))

      expect(outbound.remoteExtensions).to.deep.equal({ webtransportCerthashes, streamMuxers: [] })
      expect(inbound.remoteExtensions.webtransportCerthashes).to.deep.equal([])
    })

    it(`${name} runs on the classical packages' ICryptoInterface objects`, async () => {
      for (const crypto of [pureJsCrypto, chainsafeCrypto]) {
        const used = new Set()
        const watched = Object.fromEntries(Object.entries(crypto).map(([method, run]) => [method, (...args: unknown[]) => used.add(method) && run(...args)]))

        await talk(factory({ crypto: watched as any }), factory())
        expect(used.size).to.equal(6)
      }
    })
  }

  describe('a provider of one\'s own', () => {
    const own: Kem = {
      name: 'MLKEM768',
      publicKeyLength: 1184,
      ciphertextLength: 1088,
      generateKeyPair () {
        const { publicKey, secretKey } = mlKem768.keygen()

        return { publicKey, decapsulate: async ciphertext => mlKem768.decapsulate(ciphertext, secretKey), destroy: () => secretKey.fill(0) }
      },
      async encapsulate (publicKey) {
        const { cipherText, sharedSecret } = mlKem768.encapsulate(publicKey)

        return { ciphertext: cipherText, sharedSecret }
      }
    }

    it('serves ML-KEM-768 in both roles, and its later failure fails the handshake', async () => {
      let broken = false
      const unlessBroken = (run: any) => (...args: unknown[]) => broken ? JSON.parse('{') : run(...args)
      const peer = await createPeer(noiseHFS({ crypto: { kem: { ...own, generateKeyPair: unlessBroken(own.generateKeyPair), encapsulate: unlessBroken(own.encapsulate) } } }))
      const other = await createPeer(noiseHFS())

      await connect(peer, other)
      await connect(other, peer)
      broken = true

      expect(await failureOf(attempt(peer, other).outbound)).to.have.property('name', 'ProviderError')
      expect(await failureOf(attempt(other, peer).inbound)).to.have.property('name', 'ProviderError')
    })

    it('is refused if it isn\'t the real algorithm', async () => {
      const kem = { ...own, encapsulate: () => ({ ciphertext: patterned(1088), sharedSecret: patterned(32) }) }
      const verifier = { name: 'Ed25519', verify: () => true }

      for (const crypto of [{ kem }, { verifier }]) {
        expect(await failureOf(talk(noiseHFS({ crypto }), noiseHFS()))).to.have.property('message').that.matches(/failed its self-test/)
      }

      await talk(noiseHFS({ crypto: { verifier: await loadEd25519({ providers: ['noble'] }) } }), noiseHFS())
    })

    it('fails the handshake if its static key pair is not one', async () => {
      for (const pair of [{ publicKey: patterned(31), dh: () => patterned(32) }, { publicKey: patterned(32) }]) {
        const dh: any = { name: '25519', generateKeyPair: () => pair }
        const err = await failureOf(attempt(await createPeer(noise({ crypto: { dh } })), await createPeer(noise())).outbound)

        expect(String(err)).to.match(/^InvalidConfigError: .*initiator at message 1: staticKeyPair is not a 25519 key pair/)
      }
    })
  })

  describe('another suite', () => {
    const protocol = '/my-noise/1.0.0'

    for (const name of [protocolName('pqXX'), protocolName('hybridXX'), protocolName('XXhfs', '448', 'MLKEM1024', 'AESGCM_SHA512')]) {
      it(`runs ${name} under an id of one's own`, async () => {
        const factory = noiseHFS({ protocol, suite: await suiteFromName(name) })

        expect((await createPeer(factory)).encrypter.protocol).to.equal(protocol)
        await talk(factory, factory)
      })
    }

    for (const operation of ['dh', 'decapsulate']) {
      it(`finishes hybridXX with no peer that can't ${operation} with its static key, in either role`, async () => {
        const suite = await suiteFromName(protocolName('hybridXX'))
        const part = operation === 'dh' ? 'dh' : 'kem'
        const algorithm: any = suite[part]
        // Only the static key is imported, so the ephemeral keys stay sound.
        const importKeyPair = async (secret: Uint8Array): Promise<any> => Object.assign(await algorithm.generateKeyPair(), { publicKey: (await algorithm.importKeyPair(secret)).publicKey })
        const halved = createSuite({ ...suite, [part]: { ...algorithm, importKeyPair } })
        const honest = await createPeer(noiseHFS({ protocol, suite }))
        const impostor = await createPeer(noiseHFS({ protocol, suite: halved, staticNoiseKey: patterned(96) }))

        await failureOf(attempt(honest, impostor).outbound)
        await failureOf(attempt(impostor, honest).inbound)
      })
    }

    it('does not take a pqXX dialer\'s word for its static key', async () => {
      const suite = await suiteFromName(protocolName('pqXX'))
      const victim = await suite.keyAlgorithm.generateKeyPair()
      const { raw, result } = await against(await createPeer(noiseHFS({ protocol, suite })), 'responder', { suite, privateKey: await generateKeyPair('Ed25519'), staticKey: victim.publicKey })

      expect(await Promise.race([result, tick()])).to.equal(undefined)
      raw.onData(Uint8Array.of(0, 16, ...patterned(16)))
      expect(await failureOf(result)).to.have.property('name', 'DecryptionError')
    })
  })

  it('refuses at construction what would fail or mislead', async () => {
    const pq = await suiteFromName(protocolName('pqXX'))
    const fake = await suiteFromName(protocolName('XX'), { patterns: [parsePattern('XX', '-> e\n<- e, ee, s\n-> s')] })
    const protocol = '/mine'

    for (const [factory, fault] of [
      [noiseHFS({ suite: pq }), /0\.2\.0 means Noise_XXhfs.*protocol id of your own/],
      [noise({ suite: pq }), /\/noise means Noise_XX_/],
      [noiseHFS({ protocol: '/noise' }), /\/noise means/],
      [noise({ protocol: '/noise-mlkem768-hfs/0.2.0' }), /0\.2\.0 means/],
      [noiseHFS({ suite: await suiteFromName(protocolName('XXhfs', '25519', 'M768')) }), /of your own/],
      [noiseHFS({ protocol, suite: await suiteFromName(protocolName('XX')) }), /not post-quantum/],
      [noise({ protocol, suite: await suiteFromName(protocolName('IK')) }), /pqXX or hybridXX, not Noise_/],
      [noise({ suite: fake }), /pqXX or hybridXX, not Noise_/],
      [noiseHFS({ protocol, suite: pq, crypto: pureJsCrypto }), /would be ignored/],
      [noiseHFS({ protocol: '' }), /multistream-select id/],
      [noiseHFS({ staticNoiseKey: patterned(31) }), /staticNoiseKey must be 32 bytes, and is 31/],
      [noiseHFS({ prologueBytes: 'a' as any }), /prologueBytes must be a Uint8Array/],
      [noiseHFS({ extensions: { webtransportCerthashes: ['a' as any] } }), /array of Uint8Arrays/],
      [noiseHFS({ extensions: { webtransportCerthashes: Array(129).fill(patterned(34)) } }), /at most 128/],
      [noiseHFS({ crypto: { kem: { ...pq.kem as Kem, name: 'MLKEM512' } } }), /must be named MLKEM768/],
      [noiseHFS({ crypto: pq.kem as any }), /an object with any of providers/],
      [noiseHFS({ crypto: { hashSHA256: pureJsCrypto.hashSHA256 } as any }), /no getHKDF/],
      [noiseHFS({ crypto: { providers: [] } }), /providers must list/]
    ] as Array<[Factory, RegExp]>) {
      const err = await failureOf(createPeer(factory))

      expect(err, String(fault)).to.have.property('name', 'InvalidConfigError')
      expect(err.message).to.match(fault)
    }
  })
})
