import { refuseIf } from '../errors.ts'
import { layOut } from './layout.ts'
import type { Layout } from './layout.ts'
import type { Pattern } from './patterns/pattern.ts'
import type { Cipher, Dh, Hash, Kem, KeyAlgorithm } from './primitives.ts'

/** What a suite is made from. */
export interface SuiteParts {
  /** The handshake pattern. */
  readonly pattern: Pattern

  /** For all but PQNoise patterns. */
  readonly dh?: Dh

  /** For all but classical patterns. */
  readonly kem?: Kem

  /** The cipher. */
  readonly cipher: Cipher

  /** The hash. */
  readonly hash: Hash
}

/** A pattern and algorithms that fit it. It holds no secret, and serves any number of handshakes. */
export interface Suite extends SuiteParts {
  /** The protocol name, which the handshake hashes. */
  readonly name: string

  /** The algorithm of `e` and `s`: the KEM in PQNoise, both joined in the hybrid family, and otherwise the DH function. */
  readonly keyAlgorithm: KeyAlgorithm

  /** The length of each handshake message with an empty payload. */
  readonly messageLengths: readonly number[]
}

const layouts = /* @__PURE__ */ new WeakMap<Suite, Layout>()

/** Makes the suite of parts that are known to fit. A caller's own go through `createSuite`, which checks them first. */
export function suiteOf (parts: SuiteParts, keyAlgorithm: KeyAlgorithm): Suite {
  const { pattern, dh, kem, cipher, hash } = parts
  const name = `Noise_${pattern.name}_${joinNames(dh?.name, kem?.name)}_${cipher.name}_${hash.name}`
  const layout = layOut(parts)
  const messageLengths = Object.freeze(layout.messages.map(message => message.length))
  const suite = Object.freeze({ name, ...parts, keyAlgorithm, messageLengths })
  layouts.set(suite, layout)

  return suite
}

export function checkSuite (suite: Suite): void {
  refuseIf(!layouts.has(suite), 'a suite must come from createSuite(parts) or from await suiteFromName(name)')
}

export function layoutOf (suite: Suite): Layout {
  checkSuite(suite)

  return layouts.get(suite) as Layout
}

/** The key algorithms' section of a protocol name (8.2). */
export function joinNames (...names: Array<string | false | undefined>): string {
  return names.filter(Boolean).join('+')
}
