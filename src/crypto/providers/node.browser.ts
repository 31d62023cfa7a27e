// Stands in for node.ts, so that browser bundles carry none of its code.
import type { Provider } from './provider.ts'

export const node: Provider<'node:crypto'> = { name: 'node:crypto' }
