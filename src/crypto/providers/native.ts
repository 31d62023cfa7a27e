// The providers that only server runtimes have. Browser bundles get native.browser.ts instead.
export { nodeCipher, nodeDh, nodeEd25519, nodeHash, nodeKem } from './node.ts'
export { sodiumChaChaPoly, sodiumEd25519, sodiumSha256, sodiumX25519 } from './sodium.ts'
