// Stands in for sodium.ts, so that browser bundles carry none of its code.
import type { Provider } from './provider.ts'

export const sodium: Provider<'sodium-native'> = { name: 'sodium-native' }
