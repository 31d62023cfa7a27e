// A server that has ML-DSA of its own never parses this. Browser bundles get
// noble-module.browser.ts instead, so that a page has nothing to fetch.
import type { DSA } from '@noble/post-quantum/ml-dsa.js'

export async function importMlDsa65 (): Promise<DSA> {
  return (await import('@noble/post-quantum/ml-dsa.js')).ml_dsa65
}
