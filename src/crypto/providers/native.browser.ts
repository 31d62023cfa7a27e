// Stands in for native.ts, so that browser bundles don't carry providers that can't work there.
function absent (): never {
  throw new Error('not in a browser bundle')
}

export {
  absent as nodeCipher,
  absent as nodeDh,
  absent as nodeEd25519,
  absent as nodeHash,
  absent as nodeKem,
  absent as sodiumChaChaPoly,
  absent as sodiumEd25519,
  absent as sodiumSha256,
  absent as sodiumX25519
}
