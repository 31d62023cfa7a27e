import { ENGINE_OPTIONS, PRIMITIVES, PSK_ALIAS } from '../../noise/known-options.ts'
import { optionsCheck } from '../../options/check-options.ts'

/** The options objects of the encrypters and the policy. The engine's follow, so that one of those is refused here as misplaced. */
export const checkOptions = optionsCheck({
  encrypter: {
    place: 'in the options of noiseHFS() or noise()',
    keys: [
      'staticNoiseKey', 'prologueBytes', 'extensions', 'crypto', 'transcriptBinding', 'protocol', 'suite', 'pipelining',
      'offerAllMuxers', 'keepOrder', 'tunnel', 'onWarning'
    ]
  },
  extensions: { place: 'in an encrypter\'s extensions', keys: ['webtransportCerthashes'], harmless: ['streamMuxers'] },
  transcriptBinding: { place: 'in an encrypter\'s transcriptBinding', keys: ['mode', 'variant', 'securityProtocols'] },
  crypto: { place: 'in an encrypter\'s crypto', keys: ['providers', ...PRIMITIVES, 'verifier'] },
  secure: {
    place: 'in the options of secureInbound() or secureOutbound()',
    keys: ['remotePeer', 'signal', 'skipStreamMuxerNegotiation'],
    synonyms: { peerId: 'remotePeer', expectedPeer: 'remotePeer' },
    onlyRefuses: /^(require$|prologue|transcriptB|psks)/
  },
  policy: { place: 'in the options of postQuantumPolicy()', keys: ['require', 'dryRun', 'postQuantumProtocols', 'maxKnownPeers', 'onWarning'] },
  policyCall: { place: 'in the options of a method of the policy', keys: ['signal'] },
  ...ENGINE_OPTIONS
}, [
  [/^require.*(quantum|pq|hybrid|binding)/i, 'require'],
  [/^prologue/i, 'prologueBytes'],
  [/^transcriptBinding/i, 'transcriptBinding'],
  PSK_ALIAS
])
