export const CLASSICAL_PROTOCOL = '/noise'
export const HYBRID_PROTOCOL = '/noise-mlkem768-hfs/0.2.0'
export const TLS_PROTOCOL = '/tls/1.0.0'

/** The id of a stream inside WebRTC, WebTransport or QUIC that is upgraded like a new connection. */
export const TUNNEL_PROTOCOL = '/noise-tunnel/1.0.0'

/** The hybrid with the `identity` variant of transcript binding. */
export const IDENTITY_BOUND_PROTOCOL = '/noise-mlkem768-hfs/0.3.0'

const HYBRID_SUITE = 'Noise_XXhfs_25519+MLKEM768_ChaChaPoly_SHA256'

/** The suite that other implementations run under each standard id. */
export const STANDARD_SUITES = new Map([
  [CLASSICAL_PROTOCOL, 'Noise_XX_25519_ChaChaPoly_SHA256'],
  [HYBRID_PROTOCOL, HYBRID_SUITE],
  [IDENTITY_BOUND_PROTOCOL, HYBRID_SUITE]
])
