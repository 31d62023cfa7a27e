// Stands in for noble-module.ts, with a static import.
import { ml_dsa65 as mlDsa65 } from '@noble/post-quantum/ml-dsa.js'
import type { DSA } from '@noble/post-quantum/ml-dsa.js'

export function importMlDsa65 (): DSA {
  return mlDsa65
}
