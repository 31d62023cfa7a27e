// The files that the command line reads.
import assert from 'node:assert/strict'
import { writeFileSync } from 'node:fs'
import path from 'node:path'
import { generateKeyPairFromSeed, privateKeyToProtobuf } from '@libp2p/crypto/keys'
import { readKeyOrHexFile } from '../../src/cli/key-file.ts'
import { InvalidConfigError, NoiseError, exportStaticKey, generateStaticKey, suiteFromName } from '../../src/noise.ts'
import { decodeIdentity } from '../../src/probe/identity.ts'
import { parseVectorFile } from '../../src/vectors/file.ts'
import { VectorFormatError, decodeVector, encodeVector } from '../../src/vectors/format.ts'
import { generateFile } from '../../src/vectors/generate.ts'
import { VectorMismatchError, replayVector } from '../../src/vectors/replay.ts'
import { patterned, toHex } from '../fixtures/bytes.ts'
import { JSON_WORDS, expectRefusal, once, withEachFieldWrong } from './target.ts'
import type { Target } from './target.ts'

const vectors = once(async (): Promise<object[]> => JSON.parse(await generateFile(['N', 'NNpsk0', 'XXfallback'], Uint8Array.of(1))).vectors)
const utf16 = (text: string): Buffer => Buffer.from(`\ufeff${text}`, 'utf16le')

export const vectorFile: Target = {
  inputs: 100_000,
  maxLength: 4000,
  words: [...JSON_WORDS, '"name":"a",', '"fallback":true,', '"fallback_pattern":"XX",', '"pattern":"N",', '"dh":"25519",', '"init_psk":0,', 'NoisePSK_'],
  async seeds () {
    const all = await vectors()
    const files = [...withEachFieldWrong(all[0]), ...all.map(vector => JSON.stringify(vector))].map(vector => `{"vectors":[${vector}]}`)

    return [...files, utf16(files[0])]
  },
  run (input) {
    let decoded

    try {
      decoded = parseVectorFile(input).map(decodeVector)
    } catch (err) {
      expectRefusal(err, VectorFormatError)

      return
    }

    // `encodeVector` writes only the fallback vectors that are named after their second pattern.
    for (const vector of decoded.filter(({ attempt, protocolName }) => attempt == null && !protocolName.includes('fallback'))) {
      assert.deepEqual(decodeVector(JSON.parse(JSON.stringify(encodeVector(vector)))), vector)
    }
  }
}

/** The input is one vector. If it passes, its messages are those of a genuine vector. */
export const vectorReplay: Target = {
  inputs: 20_000,
  maxLength: 2500,
  words: ['00', 'ff', '00'.repeat(32), 'psk1', 'hfs', 'fallback', '"fallback":true,'],
  seeds: async () => (await vectors()).map(vector => JSON.stringify(vector)),
  async run (input) {
    let json

    try {
      json = JSON.parse(input.toString())
      await replayVector(json)
    } catch (err) {
      expectRefusal(err, ...json === undefined ? [SyntaxError] : [VectorFormatError, VectorMismatchError, NoiseError])

      return
    }

    const genuine = (await vectors()).flatMap(vector => decodeVector(vector).messages.map(({ ciphertext }) => toHex(ciphertext)))

    assert(decodeVector(json).messages.every(({ ciphertext }) => genuine.includes(toHex(ciphertext))), 'an altered vector passed')
  }
}

/** In the folder of the fuzzer's bundle, which git ignores. */
const scratchFile = path.join(import.meta.dirname, import.meta.dirname.endsWith('dist') ? '' : 'dist', 'scratch.key')

/** A key file, or the hex of a public key, as `pubkey` and `fingerprint` read them. */
export const keyFile: Target = {
  inputs: 20_000,
  maxLength: 600,
  words: [...JSON_WORDS, '448', 'MLKEM512', '+', '\r\n'],
  async seeds () {
    const keyPair = await generateStaticKey(await suiteFromName('Noise_XX_25519_ChaChaPoly_SHA256'))

    return [...withEachFieldWrong(JSON.parse(exportStaticKey(keyPair))), toHex(keyPair.publicKey), utf16(toHex(keyPair.publicKey))]
  },
  async run (input) {
    writeFileSync(scratchFile, input)

    const key = await readKeyOrHexFile(scratchFile).catch(({ message, cause }) => {
      assert(cause instanceof InvalidConfigError || cause.constructor === Error, cause)
      assert.doesNotMatch(message.replace(scratchFile, ''), /[0-9a-f]{32}|[^ -~]/i, 'the error quotes the file')
    })

    assert(key == null || input.toString().replaceAll('\0', '').toLowerCase().includes(toHex(key.publicKey)) || input.includes('\\'), 'the file has another key')
  }
}

const identity = once(async () => generateKeyPairFromSeed('Ed25519', patterned(32)))

/** The file of `probe --identity`. A damaged one must not give another identity. */
export const identityFile: Target = {
  inputs: 30_000,
  maxLength: 200,
  seeds: async () => [privateKeyToProtobuf(await identity())],
  async run (input) {
    const decoded = await decodeIdentity(input)

    assert(decoded == null || decoded.privateKey.equals(await identity()), 'a damaged key was accepted')
  }
}
