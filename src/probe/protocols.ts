import { CLASSICAL_PROTOCOL, HYBRID_PROTOCOL, IDENTITY_BOUND_PROTOCOL, TLS_PROTOCOL } from '../libp2p/protocols.ts'

export { TLS_PROTOCOL }

/** The Working Draft's id for the bytes of 0.2.0. */
const DRAFT_PROTOCOL = '/noise-mlkem768-hfs/0.1.0'

export const PLAINTEXT_PROTOCOL = '/plaintext/2.0.0'

/** Best first. */
export const HYBRID_PROTOCOLS = [HYBRID_PROTOCOL, DRAFT_PROTOCOL, IDENTITY_BOUND_PROTOCOL]
export const KNOWN_PROTOCOLS = [...HYBRID_PROTOCOLS, CLASSICAL_PROTOCOL, TLS_PROTOCOL, PLAINTEXT_PROTOCOL]

/** Classical ids that old nodes may still have, and that `--strict` asks for. */
export const RETIRED_PROTOCOLS = ['/secio/1.0.0', '/plaintext/1.0.0']

/** No node has this, as a security protocol or as a muxer. */
export const NO_PROTOCOL = '/noise-hfs/probe'
