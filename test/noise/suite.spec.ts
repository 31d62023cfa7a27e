import { xchacha20poly1305 } from '@noble/ciphers/chacha.js'
import { p256 } from '@noble/curves/nist.js'
import { hkdf } from '@noble/hashes/hkdf.js'
import { sha3_256 as sha3 } from '@noble/hashes/sha3.js'
import { expect } from 'aegir/chai'
import { standardSuite } from '../../src/crypto/standard-suite.ts'
import { layoutOf } from '../../src/noise/suite.ts'
import { HandshakeState, createSuite, exportStaticKey, generateStaticKey, importStaticKey, patternFromName, suiteFromName } from '../../src/noise.ts'
import { failureOf } from '../fixtures/async.ts'
import { bytes, patterned, text, toHex } from '../fixtures/bytes.ts'
import { keysFor, parties, protocolName, shakeHands } from '../fixtures/parties.ts'
import type { Cipher, Dh, Hash, Kem } from '../../src/noise.ts'

describe('suites', () => {
  for (const [name, fault] of [
    ['XX', /as in Noise_XX_25519/],
    ['noise_XX_25519_ChaChaPoly_SHA256', /a protocol name is "Noise"/],
    ['Noise_xx_25519_ChaChaPoly_SHA256', /write XX$/],
    ['Noise_ZZ_25519_ChaChaPoly_SHA256', /not a known pattern/],
    ['Noise_XX+hfs_25519+MLKEM768_ChaChaPoly_SHA256', /write XXhfs$/],
    ['Noise_XXpsk3+hfs_25519+MLKEM768_ChaChaPoly_SHA256', /alphabetical.*write XXhfs\+psk3$/],
    ['Noise_XXpsk3+psk3_25519_ChaChaPoly_SHA256', /once each.*write XXpsk3$/],
    ['Noise_XXpsk2+fallback+psk1+psk0_25519_ChaChaPoly_SHA256', /alphabetical.*write XXpsk2\+fallback\+psk0\+psk1$/],
    ['Noise_xxpsk2fallback_25519_ChaChaPoly_SHA256', /write XXpsk2\+fallback$/],
    ['Noise_XXpsk1+fallback_25519_ChaChaPoly_SHA256', /first message is "e" or "e, s"/],
    ['Noise_XXfallback+fallback_25519_ChaChaPoly_SHA256', /first message is "e" or "e, s"/],
    ['Noise_XXhfs+fallback_25519+MLKEM768_ChaChaPoly_SHA256', /classical patterns only/],
    ['NoisePSK_XX_25519_ChaChaPoly_SHA256', /older revision of Noise/],
    ['Noise_XXpsk4_25519_ChaChaPoly_SHA256', /psk0 to psk3/],
    ['Noise_XXpsk03_25519_ChaChaPoly_SHA256', /not a known pattern/],
    ['Noise_Nhfs_25519+MLKEM768_ChaChaPoly_SHA256', /not a one-way/],
    ['Noise_pqXXhfs_MLKEM768_ChaChaPoly_SHA256', /PQNoise/],
    ['Noise_hybridXXhfs_25519+MLKEM768_ChaChaPoly_SHA256', /PQNoise or hybrid/],
    ['Noise_hybridXXfallback_25519+MLKEM768_ChaChaPoly_SHA256', /classical patterns only/],
    ['Noise_hybridXX_MLKEM768_ChaChaPoly_SHA256', /a DH function and a KEM, as in 25519\+MLKEM768$/],
    ['Noise_HybridXX_25519+MLKEM768_ChaChaPoly_SHA256', /write hybridXX$/],
    ['Noise_IKfallback_25519_ChaChaPoly_SHA256', /from IK to XXfallback/],
    ['Noise_pqXXfallback_MLKEM768_ChaChaPoly_SHA256', /classical patterns only/],
    ['Noise_XXfallback+hfs_25519+MLKEM768_ChaChaPoly_SHA256', /classical patterns only/],
    ['Noise_XXhfs_25519+ML-KEM-768_ChaChaPoly_SHA256', /write MLKEM768$/],
    ['Noise_XXhfs_25519+Kyber1024_ChaChaPoly_SHA256', /don't interoperate.*write MLKEM1024$/],
    ['Noise_XXhfs_25519_ChaChaPoly_SHA256', /a DH function and a KEM, as in 25519\+MLKEM768$/],
    ['Noise_XXhfs_MLKEM768+448_ChaChaPoly_SHA256', /write 448\+MLKEM768$/],
    ['Noise_XX_25519+MLKEM768_ChaChaPoly_SHA256', /a DH function alone, as in 25519$/],
    ['Noise_pqXX_25519_ChaChaPoly_SHA256', /a KEM alone, as in MLKEM768$/],
    ['Noise_XX_X25519_ChaChaPoly_SHA256', /write 25519$/],
    ['Noise_XX_25519_ChaCha20Poly1305_SHA256', /write ChaChaPoly$/],
    ['Noise_XX_25519_ChaChaPoly_SHA-256', /write SHA256$/],
    ['Noise_XX_25519_constructor_SHA256', /one of ChaChaPoly, AESGCM$/],
    [`Noise_${'X'.repeat(255)}`, /at most 255/]
  ] as Array<[string, RegExp]>) {
    it(`refuses ${name.slice(0, 60)}`, async () => {
      const err = await failureOf(suiteFromName(name))

      expect(err).to.include({ name: 'InvalidConfigError', code: 'ERR_NOISE_INVALID_CONFIG' })
      expect(err.message).to.match(fault)
    })
  }

  it('takes a DH function, a cipher and a hash of one\'s own, by name or as parts', async () => {
    const dh: Dh = {
      name: 'P256',
      publicKeyLength: 33,
      generateKeyPair () {
        const { secretKey, publicKey } = p256.keygen()

        return { publicKey, dh: key => p256.getSharedSecret(secretKey, key), destroy: () => secretKey.fill(0) }
      }
    }
    const aead = (key: Uint8Array, nonce: bigint, ad: Uint8Array): any => xchacha20poly1305(key, bytes(String(nonce).padStart(24)), ad)
    const cipher: Cipher = {
      name: 'XChaCha',
      encrypt: (key, nonce, ad, plaintext) => aead(key, nonce, ad).encrypt(plaintext),
      decrypt: (key, nonce, ad, ciphertext) => aead(key, nonce, ad).decrypt(ciphertext)
    }
    const hash: Hash = {
      name: 'SHA3/256',
      hashLength: 32,
      hash: sha3,
      hkdf: (salt, input, outputs) => Array.from({ length: outputs }, (_, i) => hkdf(sha3, input, salt, undefined, 96).slice(32 * i, 32 * i + 32))
    }

    const name = 'Noise_XX_P256_XChaCha_SHA3/256'
    const [a] = await parties(await suiteFromName(name, { dh, cipher, hash }))
    const [, b] = await parties(createSuite({ pattern: patternFromName('XX'), dh, cipher, hash }))
    await shakeHands([a, b])

    expect(b.suite.name).to.equal(name)
    expect(text(b.split().decrypt(a.split().encrypt(bytes('hi'))))).to.equal('hi')

    // Nothing was registered.
    expect(await failureOf(suiteFromName(name))).to.have.property('message').that.matches(/"P256" is not a known DH function/)
  })

  it('takes a KEM of one\'s own under either spelling of its name', async () => {
    const builtIn = (await suiteFromName(protocolName('pqNN'))).kem as Kem
    const kem = Object.create({ ...builtIn, provider: 'mine', generateKeyPair () { return this.inner.generateKeyPair() } }, { inner: { value: builtIn } })
    const suite = await suiteFromName('Noise_pqNN_M768_ChaChaPoly_SHA256', { kem })

    expect([suite.name, suite.kem?.provider]).to.deep.equal(['Noise_pqNN_M768_ChaChaPoly_SHA256', 'mine'])
    expect(await new HandshakeState(suite, { role: 'initiator' }).writeMessage()).to.have.lengthOf(1184)
  })

  it('refuses parts that are incomplete, and a suite that was put together by hand', async () => {
    const suite = await suiteFromName(protocolName('NN'))

    expect(() => createSuite({ ...suite, hash: { ...suite.hash, hashLength: 20 } })).to.throw(/32 or 64/)
    expect(() => createSuite({ ...suite, cipher: { ...suite.cipher, name: 'a_b' } })).to.throw(/cipher needs a name/)
    expect(() => createSuite({ ...suite, dh: { name: 'D', publicKeyLength: 32 } as any })).to.throw(/no valid generateKeyPair/)
    expect(() => createSuite({ ...suite, dh: { ...suite.dh as Dh, publicKeyLength: 70_000 } })).to.throw(/don't fit/)
    expect(() => createSuite({ ...suite, pattern: { ...suite.pattern, messages: [['e'], ['e']] } })).to.throw(/mixes no secret/)
    expect(() => new HandshakeState({ ...suite }, { role: 'initiator' })).to.throw(/must come from createSuite/)
  })

  it('gives the same standard suites as the encrypter makes without its checks', async () => {
    for (const hybrid of [true, false]) {
      const standard = await standardSuite(hybrid, {})
      const checked = createSuite(standard)

      expect(standard).to.deep.equal(checked).and.have.property('name', protocolName(hybrid ? 'XXhfs' : 'XX'))
      expect(layoutOf(standard)).to.deep.equal(layoutOf(checked))
    }
  })

  it('checks every part, and that the parts fit the pattern', async () => {
    const suite: any = await suiteFromName(protocolName('NNhfs'))
    const members = { dh: ['publicKeyLength'], kem: ['publicKeyLength', 'ciphertextLength', 'encapsulate'], cipher: ['decrypt'], hash: ['hkdf'] }

    for (const [part, names] of Object.entries(members)) {
      for (const name of names) {
        for (const value of [undefined, 0]) {
          expect(() => createSuite({ ...suite, [part]: { ...suite[part], [name]: value } })).to.throw(`has no valid ${name}`)
        }
      }
    }

    expect(() => createSuite({ ...suite, kem: undefined })).to.throw(/takes a DH function and a KEM/)
    expect(() => createSuite({ ...suite, pattern: patternFromName('NN') })).to.throw(/takes a DH function alone/)
    expect(() => createSuite({ ...suite, kem: { ...suite.kem, ciphertextLength: 70_000 } })).to.throw(/don't fit/)
    expect(() => createSuite({ ...suite, pattern: { ...suite.pattern, name: 'X'.repeat(250) } })).to.throw(/at most 255 bytes/)
    expect(() => createSuite({ ...suite, pattern: { ...suite.pattern, preMessages: { initiator: [] } } })).to.throw(/needs a name, preMessages/)
  })

  it('refuses a missing, surplus or ill-sized key before any message', async () => {
    const kk = await suiteFromName(protocolName('KKpsk0'))
    const nn = await suiteFromName(protocolName('NN'))
    const [init] = await keysFor(kk)
    const [kemInit] = await keysFor(await suiteFromName(protocolName('pqXX')))
    const role = 'initiator'

    for (const [suite, given, fault] of [
      [kk, { ...init, staticKeyPair: undefined }, /staticKeyPair is missing/],
      [kk, { ...init, staticKeyPair: kemInit.staticKeyPair }, /not a 25519 key pair/],
      [kk, { ...init, remoteStaticKey: undefined }, /remoteStaticKey is missing/],
      [kk, { ...init, remoteStaticKey: patterned(31) }, /must be 32 bytes, and is 31/],
      [kk, { ...init, remoteStaticKey: new Uint8Array(32) }, /not a valid 25519 public key/],
      [kk, { ...init, psks: [] }, /array of 1 for this pattern, and has 0/],
      [kk, { ...init, psks: [patterned(16)] }, /psk must be 32 bytes, and one is 16/],
      [kk, { ...init, psks: ['x'.repeat(32)] }, /not a Uint8Array/],
      [nn, { role, staticKeyPair: init.staticKeyPair }, /staticKeyPair is surplus/],
      [nn, { role, remoteStaticKey: init.remoteStaticKey }, /remoteStaticKey is surplus/],
      [nn, { role, psks: init.psks }, /array of 0/],
      [nn, { role, prologue: 'text' }, /prologue is not a Uint8Array/],
      [nn, { role: 'dialer' }, /role must be/]
    ] as any[]) {
      expect(() => new HandshakeState(suite, given)).to.throw(fault).with.property('name', 'InvalidConfigError')
    }
  })
})

describe('static keys', () => {
  for (const name of [protocolName('XX'), protocolName('XX', '448'), protocolName('pqXX'), protocolName('pqXX', '', 'M1024'), protocolName('hybridXX', '448', 'M512')]) {
    it(`are exported, and imported by another provider, for ${name}`, async () => {
      const suite = await suiteFromName(name)
      const original = await generateStaticKey(suite)
      const imported = await importStaticKey(await suiteFromName(name, { providers: ['noble'] }), exportStaticKey(original))
      const sides = await parties(suite, { staticKeyPair: imported })

      await shakeHands(sides)

      expect(sides[1].remoteStaticKey).to.deep.equal(original.publicKey)
      expect(exportStaticKey(imported)).to.equal(exportStaticKey(original))
    })
  }

  // Users have stored this form, so it must open in every later release.
  const stored = `{
  "format": "noise-static-key",
  "version": 1,
  "algorithm": "25519",
  "secretKey": "0102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f20",
  "publicKey": "07a37cbc142093c8b755dc1b10e86cb426374ad16aa853ed0bdfc0b2b86d1c7c"
}
`

  it('open from version 1 of the format, however an editor saved it', async () => {
    const suite = await suiteFromName(protocolName('XX'))

    for (const variant of [stored, `\ufeff${stored}`, stored.replaceAll('\n', '\r\n'), stored.replace(/[0-9a-f]{64}/g, hex => hex.toUpperCase())]) {
      expect(exportStaticKey(await importStaticKey(suite, variant))).to.equal(stored)
      expect(exportStaticKey(await importStaticKey(suite, bytes(variant)))).to.equal(stored)
    }
  })

  it('are refused when damaged, without showing the secret', async () => {
    const suite = await suiteFromName(protocolName('XX'))

    for (const [variant, fault] of [
      [stored.slice(0, -20), /not valid JSON/],
      [stored.replace('"0102', 'x"0102'), /not valid JSON/],
      [stored.replace('"\n}', '",\n}'), /not valid JSON.*stray comma/],
      [JSON.parse(stored).secretKey, /starts with "{"/],
      [Uint8Array.from([255, 254, ...[...bytes(stored)].flatMap(byte => [byte, 0])]), /UTF-16/],
      [' \n', /is empty/],
      ['{}', /is not one/],
      [stored.padEnd(1_000_001), /at most 1000000 bytes/],
      [stored.replace('0a0b', '0a0c'), /does not belong/],
      [stored.replace('1f20', '1f'), /64 hex digits/],
      [stored.replace(': 1,', ': 2,'), /version/],
      [stored.replace('25519', '448'), /needs a 25519 key, and this one is for 448/],
      [JSON.parse(stored), /its text or its bytes/]
    ] as any[]) {
      const err = await failureOf(importStaticKey(suite, variant))

      expect(err).to.have.property('name', 'InvalidConfigError')
      expect(err.message).to.match(fault).and.not.include('010203')
    }
  })

  it('are gone once destroyed, and are not exportable unless made so', async () => {
    const suite = await suiteFromName(protocolName('XX'))
    const keyPair = await importStaticKey(suite, stored)
    const opaque = await suite.keyAlgorithm.generateKeyPair()

    expect(JSON.stringify(keyPair)).to.equal(JSON.stringify({ publicKey: keyPair.publicKey }))
    expect(toHex(keyPair.publicKey)).to.match(/^07a37cbc/)
    keyPair.destroy()

    expect(() => exportStaticKey(keyPair)).to.throw(/not after destroy/)
    expect(() => exportStaticKey(opaque)).to.throw(/only a key pair from/)
    expect(await failureOf(shakeHands(await parties(suite, { staticKeyPair: keyPair })))).to.have.property('message').that.matches(/key pair has been destroyed/)
  })
})
