import assert from 'node:assert/strict'
import { listAlgorithms } from '../../src/crypto/index.ts'
import { TOKENS } from '../../src/noise/tokens.ts'
import { InvalidConfigError, exportStaticKey, formatPattern, generateStaticKey, importStaticKey, listPatterns, parsePattern, patternFromName, suiteFromName } from '../../src/noise.ts'
import { expectRefusal, once } from './target.ts'
import type { Target } from './target.ts'

export const names: Target = {
  inputs: 150_000,
  maxLength: 300,
  words: [...Object.values(listAlgorithms()).flat(), 'Noise_', 'pq', 'hfs', 'fallback', 'psk0', '+psk2', 'ML-KEM-768', 'Kyber768', '__proto__'],
  seeds: () => [
    'Noise_XXhfs_25519+MLKEM768_ChaChaPoly_SHA256',
    'Noise_XXfallback+psk0_448_AESGCM_BLAKE2b',
    'Noise_pqIKpsk2_MLKEM512_ChaChaPoly_BLAKE2s',
    'Noise_X1K1hfs+psk0+psk4_448+MLKEM1024_AESGCM_SHA512',
    'Noise_N_25519_ChaChaPoly_SHA256'
  ],
  async run (input) {
    const name = input.toString()
    const suite = await suiteFromName(name).catch(err => { expectRefusal(err, InvalidConfigError) })

    // The name is hashed into the handshake, so a suite has one spelling.
    assert(suite == null || suite.name === name)
  }
}

export const notation: Target = {
  inputs: 250_000,
  maxLength: 400,
  words: [...Object.keys(TOKENS).map(token => `, ${token}`), '\n-> ', '\n<- ', '\n...\n', 'P:\n'],
  seeds: () => [...Object.values(listPatterns()).flat(), 'XXfallback+psk0', 'pqXXpsk3'].map(name => formatPattern(patternFromName(name))),
  run (input) {
    let pattern

    try {
      pattern = parsePattern('P', input.toString())
    } catch (err) {
      expectRefusal(err, InvalidConfigError)

      return
    }

    assert.deepEqual(parsePattern('P', formatPattern(pattern)), pattern)
  }
}

const keySuites = once(async () => Promise.all(['XX_25519', 'pqXX_MLKEM512'].map(async name => suiteFromName(`Noise_${name}_ChaChaPoly_SHA256`))))

export const staticKeys: Target = {
  inputs: 100_000,
  maxLength: 2000,
  words: ['null', '[]', '{}', '1e999', '{"toString":0}', ',"algorithm":', ',"publicKey":', ',"secretKey":', ',"version":', '"__proto__"', '\\u0000'],
  async seeds () {
    const keys = await Promise.all((await keySuites()).map(async suite => exportStaticKey(await generateStaticKey(suite))))

    // Random edits seldom turn a string into another kind of value and leave the JSON whole.
    return [...keys, ...['version', 'algorithm', 'secretKey', 'publicKey'].map(name => JSON.stringify({ ...JSON.parse(keys[0]), [name]: [{ toString: 'a' }] }))]
  },
  async run (input) {
    const text = input.toString()

    for (const suite of await keySuites()) {
      const keyPair = await importStaticKey(suite, text).catch(err => {
        expectRefusal(err, InvalidConfigError)
        assert.doesNotMatch(err.message, /[0-9a-f]{32}/i, 'the error quotes a key')
      })

      if (keyPair != null) {
        assert.equal(JSON.parse(exportStaticKey(keyPair)).secretKey, JSON.parse(text.trim()).secretKey.toLowerCase())
        keyPair.destroy()
      }
    }
  }
}
