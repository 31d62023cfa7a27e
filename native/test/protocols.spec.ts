import { readFileSync } from 'node:fs'
import path from 'node:path'
import { noise as stockNoise } from '@libp2p/noise'
import { expect } from 'aegir/chai'
import { describeProviders } from '../../src/crypto/index.ts'
import { mlDsaFor } from '../../src/crypto/ml-dsa/load.ts'
import { parseCryptoOption } from '../../src/crypto/standard-suite.ts'
import { noise, noiseHFS } from '../../src/index.ts'
import { createSuite, exportStaticKey, generateStaticKey, importStaticKey, suiteFromName } from '../../src/noise.ts'
import { replayVector } from '../../src/vectors/replay.ts'
import { HYBRID, expectEcho, startNode, stopAll } from '../../test/fixtures/nodes.ts'
import { parties, shakeHands } from '../../test/fixtures/parties.ts'
import { native } from '../js/index.ts'

const NAMES = ['XX_25519', 'pqXX_MLKEM768', 'XXhfs_25519+MLKEM768'].map(name => `Noise_${name}_ChaChaPoly_SHA256`)

describe('native, in libp2p nodes', () => {
  afterEach(stopAll)

  const compiled = (): unknown[] => [noiseHFS({ crypto: native }), noise({ crypto: native })]

  for (const [peer, encrypters, protocol] of [
    ['itself', compiled, HYBRID],
    ['the built-in providers', () => [noiseHFS(), noise()], HYBRID],
    ['@libp2p/noise', () => [stockNoise()], '/noise']
  ] as const) {
    it(`connects to ${peer}, both ways`, async () => {
      for (const [dialer, listener] of [[compiled, encrypters], [encrypters, compiled]]) {
        const connection = await (await startNode(dialer())).dial((await startNode(listener())).getMultiaddrs())

        expect(connection.encryption).to.equal(protocol)
        await expectEcho(connection, 200_000)
      }
    })
  }

  it('brings its ML-DSA', async () => {
    expect(await mlDsaFor(parseCryptoOption(native))).to.include({ provider: 'aws-lc' })
    expect(Object.values(await describeProviders(native as object))).to.deep.equal(Array(6).fill('aws-lc'))
  })

  it('needs none of the built-in providers', async () => {
    const crypto = { ...native, providers: ['node:crypto' as const] }
    const [dialer, listener] = [await startNode([noiseHFS({ crypto })]), await startNode([noiseHFS()])]

    await expectEcho(await dialer.dial(listener.getMultiaddrs()))
  })
})

describe('native, in the engine', () => {
  for (const name of NAMES) {
    it(`serves ${name}, by name and in parts`, async () => {
      const suite = await suiteFromName(name, native)

      expect([suite.keyAlgorithm, suite.cipher, suite.hash].map(({ provider }) => provider)).to.deep.equal(Array(3).fill('aws-lc'))
      expect(await shakeHands(await parties(createSuite({ ...suite })))).to.have.lengthOf(suite.messageLengths.length)
    })

    it(`opens the built-in providers' stored keys for ${name}, and they open its keys`, async () => {
      const suites = [await suiteFromName(name, native), await suiteFromName(name)]

      for (const [writer, reader] of [suites, suites.toReversed()]) {
        const stored = await generateStaticKey(writer)
        const staticKeyPair = await importStaticKey(reader, exportStaticKey(stored))
        const ends = await parties(reader, { staticKeyPair })

        await shakeHands(ends)
        expect(ends[1].remoteStaticKey).to.equalBytes(stored.publicKey)
      }
    })
  }

  it('makes a hybrid suite when spread into createSuite', async () => {
    const { pattern } = await suiteFromName(NAMES[2])

    expect(createSuite({ pattern, ...native }).name).to.equal(NAMES[2])
  })
})

describe('native, on vectors', () => {
  const published = process.env.NOISE_VECTORS

  for (const [folder, file] of [
    [published, 'cacophony.json'],
    [published, 'xxhfs-mlkem768.json'],
    [path.join(import.meta.dirname, '../../vectors'), 'hfs.json'],
    [path.join(import.meta.dirname, '../../vectors'), 'pqnoise.json']
  ] as const) {
    it(`matches ${file}${folder == null ? ' (skipped: NOISE_VECTORS does not name its folder)' : ''}`, async function () {
      if (folder == null) {
        return this.skip()
      }

      const vectors = JSON.parse(readFileSync(path.join(folder, file), 'utf8')).vectors
        .filter((vector: any) => /_(25519|MLKEM768|25519\+MLKEM768)_ChaChaPoly_SHA256$/.test(vector.protocol_name))
      let served = 0

      // This shows that the replay took the primitives that it was given.
      const hash = { ...native.hash, hash: (data: Uint8Array) => { served++; return native.hash.hash(data) } }

      for (const vector of vectors) {
        await replayVector(vector, { ...native, hash })
      }

      expect(served).to.be.above(vectors.length)
    })
  }
})
