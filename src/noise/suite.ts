import { refuseIf } from '../errors.ts'
import { layOut } from './layout.ts'
import type { Layout, SuiteParts } from './layout.ts'
import type { KeyAlgorithm } from './primitives.ts'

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
