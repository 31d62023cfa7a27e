import { noble } from './noble.ts'
import { node } from './node.ts'
import { sodium } from './sodium.ts'
import { webCrypto } from './webcrypto.ts'
import type { Provider } from './provider.ts'

/** A source of primitives. */
export type ProviderName = 'sodium-native' | 'node:crypto' | 'webcrypto' | 'noble'

/** The fastest comes first. noble is last, and has everything on every runtime. */
export const PROVIDERS: ReadonlyArray<Provider<ProviderName>> = [sodium, node, webCrypto, noble]
