import { readdirSync } from 'node:fs'
import { createRequire } from 'node:module'

/** A private key in native memory. */
export interface NativeKey {
  derive(input: Uint8Array, out: Uint8Array): void
  destroy(): void
}

export type NativeKeyClass = new (publicKeyOut: Uint8Array, secretKey?: Uint8Array) => NativeKey

/** What the Rust code exports. */
interface Addon {
  DhKey: NativeKeyClass
  KemKey: NativeKeyClass
  encapsulate(publicKey: Uint8Array, ciphertextOut: Uint8Array, secretOut: Uint8Array): void
  encrypt(key: Uint8Array, nonce: bigint, ad: Uint8Array, plaintext: Uint8Array, out: Uint8Array): void
  decrypt(key: Uint8Array, nonce: bigint, ad: Uint8Array, ciphertext: Uint8Array, out: Uint8Array): boolean
  sha256(data: Uint8Array, out: Uint8Array): void
  hkdf(salt: Uint8Array, input: Uint8Array, out: Uint8Array): void
  verify(publicKey: Uint8Array, message: Uint8Array, signature: Uint8Array): boolean
}

const PACKAGE = 'libp2p-noise-hfs-native'

export const addon = load()

/** napi-rs names a binary for its platform, as in `libp2p-noise-hfs-native.linux-x64-gnu.node`. */
function load (): Addon {
  const platform = `${process.platform}-${process.arch}`

  try {
    const binaries = readdirSync(new URL('..', import.meta.url)).filter(file => file.endsWith('.node'))
    const binary = binaries.find(file => file.startsWith(`${PACKAGE}.${platform}`))

    if (binary == null) {
      throw new Error(`this copy has ${binaries.length === 0 ? 'no binary' : `only ${binaries.join(', ')}`}`)
    }

    return createRequire(import.meta.url)(`../${binary}`)
  } catch (cause) {
    throw new Error(`${PACKAGE} can't run on this ${platform} system: ${(cause as Error).message}.\n` +
      'Build it here, with Rust and a C compiler: run "npm ci && npm pack" in the native folder of the ' +
      'libp2p-noise-hfs repository, and install that tarball. Or remove the import and the "crypto: native" option: ' +
      'libp2p-noise-hfs works without them.', { cause })
  }
}
