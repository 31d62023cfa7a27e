// For the benchmark `tunnel`, which can't resolve this folder's packages from its own.
export { quic } from '@chainsafe/libp2p-quic'
