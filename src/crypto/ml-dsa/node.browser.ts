// Stands in for node.ts, so that browser bundles carry none of its code.
import type { MlDsa } from './interface.ts'

export function nodeMlDsa (): MlDsa[] {
  return []
}
