/** One kind of options object. */
export interface KnownOptions {
  /** Completes the sentence "It belongs ...". */
  place: string
  keys: readonly string[]

  /** Keys that a value of a related type brings along, and that ask for nothing here. */
  harmless?: readonly string[]

  /** libp2p and its callers add keys of their own to this object, so only a near miss or one of these is a mistake. */
  onlyRefuses?: RegExp
}

const KEYS = ['staticKeyPair', 'remoteStaticKey', 'psks', 'choosePsk']
const PRIMITIVES = ['dh', 'kem', 'cipher', 'hash']

/**
 * Every options object of every entry point. A new option is added here, or it is taken for a mistake.
 * A misplaced option is sent to the first object that has it, and a channel's two are the easiest to mix up.
 */
export const KNOWN_OPTIONS = {
  channel: { place: 'beside protocols, in the options of a channel', keys: ['protocols', 'prologue', 'signal'] },
  channelProtocol: { place: 'in an entry of a channel\'s protocols', keys: ['suite', 'verifyRemoteKey', ...KEYS] },

  encrypter: {
    place: 'in the options of noiseHFS() or noise()',
    keys: ['staticNoiseKey', 'prologueBytes', 'extensions', 'crypto', 'transcriptBinding', 'protocol', 'suite', 'pipelining', 'offerAllMuxers', 'onWarning']
  },
  extensions: { place: 'in an encrypter\'s extensions', keys: ['webtransportCerthashes'], harmless: ['streamMuxers'] },
  transcriptBinding: { place: 'in an encrypter\'s transcriptBinding', keys: ['mode', 'variant', 'securityProtocols'] },
  crypto: { place: 'in an encrypter\'s crypto', keys: ['providers', ...PRIMITIVES, 'verifier'] },
  secure: { place: 'in the options of secureInbound() or secureOutbound()', keys: ['remotePeer', 'signal', 'skipStreamMuxerNegotiation'], onlyRefuses: /^(require$|prologue|transcriptB|psks)/ },
  policy: { place: 'in the options of postQuantumPolicy()', keys: ['require', 'dryRun', 'postQuantumProtocols', 'maxKnownPeers', 'onWarning'] },
  policyCall: { place: 'in the options of a method of the policy', keys: ['signal'] },

  handshake: { place: 'in the options of a HandshakeState', keys: ['role', 'prologue', 'allowFallback', 'trace', ...KEYS], harmless: ['suite'] },
  transport: { place: 'in the options of encrypt() or decrypt()', keys: ['ad', 'nonce', 'out'] },
  suiteParts: { place: 'in the parts for createSuite()', keys: ['pattern', ...PRIMITIVES], harmless: ['name', 'keyAlgorithm', 'messageLengths', 'verifier'] },
  suiteFromName: { place: 'in the options of suiteFromName()', keys: ['providers', 'patterns', ...PRIMITIVES], harmless: ['verifier'] },
  providers: { place: 'in the options of a loader or describeProviders()', keys: ['providers', 'reasons'], harmless: ['patterns', ...PRIMITIVES, 'verifier'] }
} satisfies Record<string, KnownOptions>

export type OptionsKind = keyof typeof KNOWN_OPTIONS

/** Other names for an option, which its spelling is too far from. */
export const SYNONYMS = new Map([
  ['aad', 'ad'], ['associatedData', 'ad'], ['additionalData', 'ad'],
  ['prologueBytes', 'prologue'], ['peerId', 'remotePeer'], ['expectedPeer', 'remotePeer']
])
