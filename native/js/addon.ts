import { readFileSync, readdirSync } from 'node:fs'
import path from 'node:path'
import { fileURLToPath } from 'node:url'

/** A private key in native memory. */
export interface NativeKey {
  derive(input: Uint8Array, out: Uint8Array): void
  destroy(): void
}

export type NativeKeyClass = new (publicKeyOut: Uint8Array, secretKey?: Uint8Array) => NativeKey

/** An ML-DSA private key in native memory. */
export interface NativeSigningKey {
  sign(message: Uint8Array, out: Uint8Array): void
  destroy(): void
}

/** What the Rust code exports. */
interface Addon {
  DhKey: NativeKeyClass
  KemKey: NativeKeyClass
  MlDsaKey: new (publicKeyOut: Uint8Array, seed: Uint8Array) => NativeSigningKey
  encapsulate(publicKey: Uint8Array, ciphertextOut: Uint8Array, secretOut: Uint8Array): void
  encrypt(key: Uint8Array, nonce: bigint, ad: Uint8Array, plaintext: Uint8Array, out: Uint8Array): void
  decrypt(key: Uint8Array, nonce: bigint, ad: Uint8Array, ciphertext: Uint8Array, out: Uint8Array): boolean
  sha256(data: Uint8Array, out: Uint8Array): void
  hkdf(salt: Uint8Array, input: Uint8Array, out: Uint8Array): void
  verify(publicKey: Uint8Array, message: Uint8Array, signature: Uint8Array): boolean
  verifyMlDsa(publicKey: Uint8Array, message: Uint8Array, signature: Uint8Array): boolean
}

const PACKAGE = 'libp2p-noise-hfs-native'

export const addon = load()

/** napi-rs names a binary for its platform, as in `libp2p-noise-hfs-native.linux-x64-gnu.node`. */
function load (): Addon {
  const platform = `${process.platform}-${process.arch}`
  const folder = findOwnFolder()

  if (folder == null) {
    throw new Error(`${PACKAGE} was put into a bundle, where it can't find its binary. Mark it external, and install it ` +
      `beside the bundle. In esbuild that is --external:${PACKAGE}, in webpack "externals", in Rollup "external" and in Vite "ssr.external".`)
  }

  try {
    const binaries = readdirSync(folder).filter(file => file.endsWith('.node'))
    const binary = binaries.find(file => file.startsWith(`${PACKAGE}.${platform}`))

    if (binary == null) {
      throw new Error(`this copy has ${binaries.length === 0 ? 'no binary' : `only ${binaries.join(', ')}`}`)
    }

    // Not imported, since webpack would replace an imported `createRequire` with its own loader.
    return process.getBuiltinModule('node:module').createRequire(import.meta.url)(path.join(folder, binary))
  } catch (cause) {
    throw new Error(`${PACKAGE} can't run on this ${platform} system: ${(cause as Error).message}.\n` +
      'Build it here, with Rust and a C compiler: run "npm ci && npm pack" in the native folder of the ' +
      'libp2p-noise-hfs repository, and install that tarball. Or remove the import and the "crypto: native" option: ' +
      'libp2p-noise-hfs works without them.', { cause })
  }
}

/** In a bundle, `import.meta.url` is the bundle's own, a path of the machine that built it, or nothing. */
function findOwnFolder (): string | undefined {
  try {
    const folder = path.dirname(path.dirname(fileURLToPath(import.meta.url)))

    return JSON.parse(readFileSync(path.join(folder, 'package.json'), 'utf8')).name === PACKAGE ? folder : undefined
  } catch {
    return undefined
  }
}
