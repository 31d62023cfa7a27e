import { addon } from './addon.ts'
import { expectBytes } from './arguments.ts'
import { isSoundEd25519Point } from './encodings.ts'

export const verifier = Object.freeze({
  name: 'Ed25519',
  provider: 'aws-lc',

  verify (publicKey: Uint8Array, message: Uint8Array, signature: Uint8Array): boolean {
    expectBytes('the public key', publicKey)
    expectBytes('the message', message)
    expectBytes('the signature', signature)

    // A signature begins with the point R.
    return publicKey.length === 32 && signature.length === 64 &&
      isSoundEd25519Point(publicKey) && isSoundEd25519Point(signature) &&
      addon.verify(publicKey, message, signature)
  }
})
