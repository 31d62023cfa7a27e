import { optionsCheck } from '../options/check-options.ts'
import type { Aliases, KnownOptions, OptionsCheck } from '../options/check-options.ts'

export const PRIMITIVES = ['dh', 'kem', 'cipher', 'hash']

const KEYS = ['staticKeyPair', 'remoteStaticKey', 'psks', 'choosePsk']

/**
 * The options objects of the engine and of channels, whose keys are easily given to one in place of the other.
 * A misplaced option is sent to the first object that has it.
 */
export const ENGINE_OPTIONS = {
  channel: { place: 'beside protocols, in the options of a channel', keys: ['protocols', 'prologue', 'signal'] },
  channelProtocol: { place: 'in an entry of a channel\'s protocols', keys: ['suite', 'verifyRemoteKey', ...KEYS] },
  handshake: { place: 'in the options of a HandshakeState', keys: ['role', 'prologue', 'allowFallback', 'trace', ...KEYS] },
  transport: { place: 'in the options of encrypt() or decrypt()', keys: ['ad', 'nonce', 'out'] },
  suiteParts: { place: 'in the parts for createSuite()', keys: ['pattern', ...PRIMITIVES] },
  suiteFromName: { place: 'in the options of suiteFromName()', keys: ['providers', 'patterns', ...PRIMITIVES] },
  providers: { place: 'in the options of a loader or describeProviders()', keys: ['providers', 'reasons'] }
} satisfies Record<string, KnownOptions>

export const PSK_ALIAS: Aliases[0] = [/^(psk|preSharedKey)s?$/i, 'psks']

export const checkOptions = /* @__PURE__ */ engineCheck()

/** The encrypter needs only the table, to say where an option belongs. What the engine's own check adds stays out of its bundle. */
function engineCheck (): OptionsCheck<keyof typeof ENGINE_OPTIONS> {
  const { channel, channelProtocol, handshake, transport, suiteParts, suiteFromName, providers } = ENGINE_OPTIONS

  return optionsCheck({
    channel: { ...channel, keys: [...channel.keys, 'handshakeTimeout', 'endName'] },
    channelProtocol: { ...channelProtocol, keys: [...channelProtocol.keys, 'allowAnonymous'] },
    handshake: { ...handshake, harmless: ['suite'] },
    transport: { ...transport, synonyms: { aad: 'ad', associatedData: 'ad', additionalData: 'ad' } },
    suiteParts: { ...suiteParts, harmless: ['name', 'keyAlgorithm', 'messageLengths', 'verifier'] },
    suiteFromName: { ...suiteFromName, harmless: ['verifier'] },
    providers: { ...providers, harmless: ['patterns', ...PRIMITIVES, 'verifier'] }
  }, [PSK_ALIAS, [/^prologue./i, 'prologue']])
}
