// Mistakes in how a node is put together, which no single option shows.
import { InvalidConfigError } from '../../errors.ts'
import type { EncrypterList } from '../node-security.ts'

/** Catches `noiseHFS` listed in place of `noiseHFS()`. libp2p then passes its components where the options should be. */
export function checkCalled (factory: string, init: unknown): void {
  if (typeof (init as { isStarted?: unknown } | undefined)?.isStarted === 'function') {
    throw new InvalidConfigError(`the factory ${factory} was not called: write ${factory}(...)`)
  }
}

/** Detects libp2p 3 by its middleware, which came with 3.0. `nodeInfo` can't tell us the version, since the application sets it. */
export function checkLibp2pVersion (components: object): void {
  const { registrar } = components as { registrar?: { getMiddleware?: unknown } }

  if (registrar != null && registrar.getMiddleware == null) {
    throw new InvalidConfigError('libp2p-noise-hfs needs libp2p 3 or later')
  }
}

/** The ids of the node's encrypters. It is `undefined` while libp2p is creating them, since `components.upgrader` throws until then. */
export function listedProtocols (components: { upgrader: EncrypterList }): string[] | undefined {
  try {
    return [...components.upgrader.getConnectionEncrypters?.().keys() ?? []]
  } catch {
    return undefined
  }
}
