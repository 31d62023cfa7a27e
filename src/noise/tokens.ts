/** The tokens of Noise (7.1, 9.2), of its `hfs` extension and of PQNoise. */
export type Token = 'e' | 's' | 'ee' | 'es' | 'se' | 'ss' | 'psk' | 'e1' | 'ekem1' | 'ekem' | 'skem'

/** A side's own keys. The peer's are `re`, `rs` and `re1`. */
export type KeyName = 'e' | 's' | 'e1'

export type Mix = 'MixKey' | 'MixKeyAndHash'

export type TokenRule = (
  /** The sender sends its public `key`. */
  | { type: 'key', key: KeyName }
  /** Both sides compute a DH between the initiator's key and the responder's. */
  | { type: 'dh', initiator: KeyName, responder: KeyName }
  /** The sender encapsulates a secret to the receiver's `key`, and sends the ciphertext. */
  | { type: 'kem', key: KeyName }
  /** Both sides take their next pre-shared key. */
  | { type: 'psk' }
) & {
  /** What it sends goes through EncryptAndHash. Otherwise it goes in clear, through MixHash. */
  sealed?: true

  /** How its secret enters the chaining key. */
  mix?: Mix

  /** How its public key enters the chaining key, if the pattern has a psk (9.2). */
  mixInPskMode?: Mix
}

/** What each token does. process-tokens.ts carries it out. */
export const TOKENS: Readonly<Record<Token, TokenRule>> = {
  // Noise, 5.3 and 9.2
  e: { type: 'key', key: 'e', mixInPskMode: 'MixKey' },
  s: { type: 'key', key: 's', sealed: true },
  ee: { type: 'dh', initiator: 'e', responder: 'e', mix: 'MixKey' },
  es: { type: 'dh', initiator: 'e', responder: 's', mix: 'MixKey' },
  se: { type: 'dh', initiator: 's', responder: 'e', mix: 'MixKey' },
  ss: { type: 'dh', initiator: 's', responder: 's', mix: 'MixKey' },
  psk: { type: 'psk', mix: 'MixKeyAndHash' },

  // The hfs extension
  e1: { type: 'key', key: 'e1', sealed: true },
  ekem1: { type: 'kem', key: 'e1', sealed: true, mix: 'MixKey' },

  // PQNoise
  ekem: { type: 'kem', key: 'e', mix: 'MixKey' },
  skem: { type: 'kem', key: 's', sealed: true, mix: 'MixKeyAndHash' }
}
