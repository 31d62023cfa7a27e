// For the benchmarks `gossipsub` and `helia`, which can't resolve this folder's packages from their own.
export { withBitswap } from '@helia/bitswap'
export { withLibp2pLight } from '@helia/libp2p'
export { unixfs } from '@helia/unixfs'
export { gossipsub } from '@libp2p/gossipsub'
export { createHeliaLight } from 'helia'
