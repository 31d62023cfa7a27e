import { addon } from './addon.ts'
import { InvalidUsageError, expectBytes } from './arguments.ts'
import { Stage, uninitialized } from './memory.ts'

const KEY_LENGTH = 32
const TAG_LENGTH = 16

const adStage = new Stage()
const plaintextStage = new Stage()

export const cipher = Object.freeze({
  name: 'ChaChaPoly',
  provider: 'aws-lc',

  encrypt (key: Uint8Array, nonce: bigint, ad: Uint8Array, plaintext: Uint8Array, out: Uint8Array): Uint8Array {
    check(key, nonce, ad)
    expectBytes('the plaintext', plaintext)
    expectBytes('the output', out, plaintext.length + TAG_LENGTH)
    addon.encrypt(key, nonce, adStage.hold(ad), plaintext, out)

    return out
  },

  decrypt (key: Uint8Array, nonce: bigint, ad: Uint8Array, ciphertext: Uint8Array): Uint8Array | undefined {
    check(key, nonce, ad)
    expectBytes('the ciphertext', ciphertext)

    const length = ciphertext.length - TAG_LENGTH

    if (length < 0) {
      return undefined
    }

    const staged = plaintextStage.room(length)
    const out = staged ?? uninitialized(length)

    if (!addon.decrypt(key, nonce, adStage.hold(ad), ciphertext, out)) {
      return undefined
    }

    if (staged == null) {
      return out
    }

    const plaintext = new Uint8Array(staged)
    plaintextStage.wipe()

    return plaintext
  }
})

function check (key: Uint8Array, nonce: bigint, ad: Uint8Array): void {
  expectBytes('the key', key, KEY_LENGTH)
  expectBytes('the associated data', ad)

  if (typeof nonce !== 'bigint' || BigInt.asUintN(64, nonce) !== nonce) {
    throw new InvalidUsageError('the nonce must be a bigint from 0 to 2^64 - 1')
  }
}
