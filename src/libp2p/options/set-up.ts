// Mistakes in how a node is put together, which no single option shows.
import { InvalidConfigError } from '../../errors.ts'
import type { EncrypterList } from '../node-security.ts'

/** libp2p calls a factory that was listed uncalled with its components, in place of the options. */
export function checkCalled (factory: string, init: unknown): void {
  if (typeof (init as { isStarted?: unknown } | undefined)?.isStarted === 'function') {
    throw new InvalidConfigError(`the factory ${factory} was not called: write ${factory}(...)`)
  }
}

/** A node doesn't tell its version, since `nodeInfo` is the application's to set. Middleware came with 3.0, as did its streams. */
export function checkLibp2pVersion (components: object): void {
  const { registrar } = components as { registrar?: { getMiddleware?: unknown } }

  if (registrar != null && registrar.getMiddleware == null) {
    throw new InvalidConfigError('libp2p-noise-hfs needs libp2p 3 or later')
  }
}

/** The ids of the node's encrypters, or `undefined` while libp2p is making them. Until then its components throw for the upgrader. */
export function listedProtocols (components: { upgrader: EncrypterList }): string[] | undefined {
  try {
    return [...components.upgrader.getConnectionEncrypters?.().keys() ?? []]
  } catch {
    return undefined
  }
}
