export { frames, identityKey, payload, serverHellos } from './binary-targets.ts'
export { sealedPayload, wire } from './encrypter-targets.ts'
export { readMessage } from './engine-target.ts'
export { names, notation, staticKeys } from './text-targets.ts'
