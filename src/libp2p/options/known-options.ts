import { CRYPTO_KEYS } from '../../crypto/standard-suite.ts'
import { KEYS, PSK_ALIAS } from '../../noise/known-options.ts'
import { optionsCheck } from '../../options/check-options.ts'
import type { Aliases, KnownOptions } from '../../options/check-options.ts'

/**
 * The options objects of the encrypters. The last two entries list the options of the policy and of channels that keep peers out.
 * They are here so that an encrypter refuses them as misplaced.
 */
export const OPTIONS = {
  encrypter: {
    place: 'in the options of noiseHFS() or noise()',
    keys: [
      'staticNoiseKey', 'prologueBytes', 'extensions', 'crypto', 'transcriptBinding', 'protocol', 'suite', 'pipelining',
      'offerAllMuxers', 'keepOrder', 'tunnel', 'identity', 'onWarning'
    ]
  },
  extensions: { place: 'in an encrypter\'s extensions', keys: ['webtransportCerthashes'], harmless: ['streamMuxers'] },
  transcriptBinding: { place: 'in an encrypter\'s transcriptBinding', keys: ['mode', 'variant', 'securityProtocols'] },
  crypto: { place: 'in an encrypter\'s crypto', keys: CRYPTO_KEYS },
  secure: {
    place: 'in the options of secureInbound() or secureOutbound()',
    keys: ['remotePeer', 'signal', 'skipStreamMuxerNegotiation'],
    synonyms: { peerId: 'remotePeer', expectedPeer: 'remotePeer' },
    onlyRefuses: /^(require$|prologue|transcriptB|psks)/
  },
  policy: { place: 'in the options of postQuantumPolicy()', keys: ['require', 'pins'] },
  channelProtocol: { place: 'in an entry of a channel\'s protocols', keys: ['verifyRemoteKey', ...KEYS] }
} satisfies Record<string, KnownOptions>

export const ALIASES: Aliases = [
  [/^require.*(quantum|pq|hybrid|binding)/i, 'require'],
  [/^prologue/i, 'prologueBytes'],
  [/^transcriptBinding/i, 'transcriptBinding'],
  PSK_ALIAS
]

export const checkOptions = optionsCheck(OPTIONS, ALIASES)
