// These are apart from ML-KEM-768, to keep them out of the encrypter's bundle.
import { ml_kem1024 as mlKem1024, ml_kem512 as mlKem512 } from '@noble/post-quantum/ml-kem.js'
import { mlKemLoader, passesModulusCheck } from './ml-kem.ts'

export const loadMlKem512 = mlKemLoader({
  name: 'MLKEM512',
  standardName: 'ML-KEM-512',
  publicKeyLength: 800,
  ciphertextLength: 768,
  secretKeyLength: 64,
  isValidPublicKey: passesModulusCheck,
  noble: () => mlKem512
}, '91ab1051a3cb98e66d481b6a48603a92aa5af1ef35fdcffe30e079ee761245dd')

export const loadMlKem1024 = mlKemLoader({
  name: 'MLKEM1024',
  standardName: 'ML-KEM-1024',
  publicKeyLength: 1568,
  ciphertextLength: 1568,
  secretKeyLength: 64,
  isValidPublicKey: passesModulusCheck,
  noble: () => mlKem1024
}, 'c9912627d3562433666d91500f003e1764ce7588509f80c6536a8211f50cf37a')
