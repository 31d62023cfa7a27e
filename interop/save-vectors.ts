// Has snow and clatter make fresh vectors, and keeps a few of each in vectors/ for `npm test` to replay.
import { writeFileSync } from 'node:fs'
import path from 'node:path'
import { BUILDS, INTEROP, make } from './runner/builds.ts'
import { Results } from './runner/results.ts'
import { generate } from './runner/sections/vectors.ts'

// Between them: each token, KEM size, cipher and hash, a one-way and a deferred pattern, and two psks in each family.
const KEPT = {
  snow: [
    'Noise_XX_25519_ChaChaPoly_SHA256',
    'Noise_IK_25519_AESGCM_BLAKE2b',
    'Noise_Xpsk1_25519_ChaChaPoly_SHA256',
    'Noise_K1X1_25519_AESGCM_BLAKE2b',
    'Noise_XXpsk0+psk3_25519_ChaChaPoly_SHA256',
    'Noise_XXhfs_25519+MLKEM768_ChaChaPoly_SHA256',
    'Noise_IKhfs_25519+MLKEM512_AESGCM_BLAKE2s',
    'Noise_KKhfs_25519+MLKEM1024_ChaChaPoly_BLAKE2b',
    'Noise_NNhfs+psk0+psk2_25519+MLKEM768_ChaChaPoly_SHA256'
  ],
  clatter: [
    'Noise_pqN_MLKEM1024_ChaChaPoly_BLAKE2b',
    'Noise_pqIK_MLKEM768_AESGCM_SHA512',
    'Noise_pqXXpsk2+psk3_MLKEM512_AESGCM_BLAKE2s',
    'Noise_hybridXX_25519+MLKEM768_ChaChaPoly_SHA256',
    'Noise_hybridIKpsk2_25519+MLKEM512_AESGCM_BLAKE2s',
    'Noise_hybridKK_25519+MLKEM512_AESGCM_BLAKE2s',
    'Noise_hybridNNpsk0+psk2_25519+MLKEM1024_ChaChaPoly_BLAKE2b'
  ]
}

const results = new Results(path.join(INTEROP, 'results', 'vectors'))

for (const [maker, build] of [['snow', BUILDS.snowVectors], ['clatter', BUILDS.clatter]] as const) {
  const outcome = await make(build, results)

  if (outcome.status !== 'built') {
    throw new Error(outcome.reason)
  }

  const all = await generate(maker, build, results)
  const vectors = KEPT[maker].map(name => all.find(vector => vector.protocol_name === name))

  if (vectors.includes(undefined)) {
    throw new Error(`${maker} made no ${KEPT[maker][vectors.indexOf(undefined)]}`)
  }

  writeFileSync(path.join(INTEROP, '..', 'vectors', `${maker}.json`), `${JSON.stringify({ vectors }, undefined, 2)}\n`)
}
