import { optionsCheck } from '../options/check-options.ts'
import type { Aliases } from '../options/check-options.ts'

export const PRIMITIVES = ['dh', 'kem', 'cipher', 'hash']

export const KEYS = ['staticKeyPair', 'remoteStaticKey', 'psks', 'choosePsk']

export const PSK_ALIAS: Aliases[0] = [/^(psk|preSharedKey)s?$/i, 'psks']

/**
 * The options objects of the engine and of channels, whose keys are easily given to one in place of the other.
 * A misplaced option is sent to the first object that has it. The function keeps the table out of the encrypter's bundle.
 */
export const checkOptions = /* @__PURE__ */ (() => optionsCheck({
  channel: { place: 'beside protocols, in the options of a channel', keys: ['protocols', 'prologue', 'signal', 'handshakeTimeout', 'endName'] },
  channelProtocol: { place: 'in an entry of a channel\'s protocols', keys: ['suite', 'verifyRemoteKey', 'allowAnonymous', ...KEYS] },
  handshake: { place: 'in the options of a HandshakeState', keys: ['role', 'prologue', 'allowFallback', 'trace', ...KEYS], harmless: ['suite'] },
  transport: {
    place: 'in the options of encrypt() or decrypt()',
    keys: ['ad', 'nonce', 'out'],
    synonyms: { aad: 'ad', associatedData: 'ad', additionalData: 'ad' }
  },
  suiteParts: {
    place: 'in the parts for createSuite()',
    keys: ['pattern', ...PRIMITIVES],
    harmless: ['name', 'keyAlgorithm', 'messageLengths', 'verifier', 'mlDsa']
  },
  suiteFromName: { place: 'in the options of suiteFromName()', keys: ['providers', 'patterns', ...PRIMITIVES], harmless: ['verifier', 'mlDsa'] },
  providers: {
    place: 'in the options of a loader or describeProviders()',
    keys: ['providers', 'reasons'],
    harmless: ['patterns', ...PRIMITIVES, 'verifier', 'mlDsa']
  }
}, [PSK_ALIAS, [/^prologue./i, 'prologue']]))()
