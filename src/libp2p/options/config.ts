import { isClassicalCrypto } from '../../crypto/providers/classical.ts'
import { parseCryptoOption } from '../../crypto/standard-suite.ts'
import { InvalidConfigError, refuseIf } from '../../errors.ts'
import { EMPTY, describeBytes, isBytes } from '../../noise/bytes.ts'
import { HYBRID_XX, PQ_XX, XX, XX_HFS } from '../../noise/patterns/pattern.ts'
import { checkSuite } from '../../noise/suite.ts'
import { MAX_CERTHASHES } from '../handshake/certhashes.ts'
import { checkBindingInit, checkOwnProtocols, isProtocolId } from '../handshake/transcript-binding.ts'
import { CLASSICAL_PROTOCOL, HYBRID_PROTOCOL, IDENTITY_BOUND_PROTOCOL, STANDARD_SUITES } from '../protocols.ts'
import { checkOptions } from './known-options.ts'
import type { MlDsaIdentity } from './identity-option.ts'
import type { ClassicalCrypto } from '../../crypto/providers/classical.ts'
import type { CryptoInit } from '../../crypto/standard-suite.ts'
import type { Suite } from '../../noise/suite.ts'
import type { TranscriptBindingInit } from '../handshake/transcript-binding.ts'

/** What a peer sends beside its identity. */
export interface NoiseExtensions {
  /** The hashes of a WebTransport server's certificates. */
  webtransportCerthashes: Uint8Array[]

  /** The stream muxers that it offered or chose. */
  streamMuxers: string[]
}

/** The options of `noiseHFS` and `noise`. */
export interface NoiseInit {
  /**
   * The Noise static private key, 32 bytes for X25519. It is not the libp2p identity.
   *
   * @default a random key for the life of the encrypter
   */
  staticNoiseKey?: Uint8Array

  /**
   * Bytes that both ends must give alike, or the handshake fails.
   *
   * @default empty
   */
  prologueBytes?: Uint8Array

  /**
   * `mlDsaIdentity()` from `libp2p-noise-hfs/identity`. The node then proves an ML-DSA key, and checks the proofs
   * of its peers. Given to one post-quantum encrypter, it holds for all of the node's.
   *
   * @default no proof is sent or checked
   */
  identity?: MlDsaIdentity

  /** Sent to every peer, inside the handshake. */
  extensions?: Partial<Pick<NoiseExtensions, 'webtransportCerthashes'>>

  /**
   * Primitives of one's own, or a limit on the built-in providers.
   *
   * @default the fastest provider of each primitive that works here
   */
  crypto?: CryptoInit | ClassicalCrypto

  /**
   * Catches someone on the path who makes two hybrid nodes settle on `/noise`.
   *
   * @default enforced, and sent only where a downgrade can land
   */
  transcriptBinding?: TranscriptBindingInit

  /**
   * The multistream-select id.
   *
   * @default '/noise-mlkem768-hfs/0.2.0' for `noiseHFS` and '/noise' for `noise`
   */
  protocol?: string

  /**
   * Another suite with the pattern `XX`, `XXhfs`, `pqXX` or `hybridXX`. It needs a `protocol` of one's own.
   * Whatever the suite, the libp2p identity that signs the static key is classical.
   *
   * @default the standard suite
   */
  suite?: Suite

  /**
   * Sends the dialer's last proposal together with its first handshake message, which saves a
   * round trip. `false` on any of a node's encrypters turns it off for the node.
   *
   * @default true
   */
  pipelining?: boolean

  /**
   * As a listener with several stream muxers, offers them in the handshake, which saves a round trip.
   * On `/noise`, a stock js-libp2p dialer that lists them in another order then fails, as it does with stock.
   *
   * @default true for a post-quantum encrypter, and false for a classical one
   */
  offerAllMuxers?: boolean

  /**
   * Dials with the encrypters in the order of the list, and not with the strongest first.
   * `true` on any of a node's encrypters holds for the node.
   *
   * @default false
   */
  keepOrder?: boolean

  /**
   * Runs the hybrid handshake inside WebRTC, and inside QUIC and WebTransport where a policy or an `identity` asks for it.
   * `false` on any of a node's encrypters turns it off for the node.
   *
   * @default true
   */
  tunnel?: boolean

  /**
   * Takes this package's warnings about the node, the other encrypter's and the policy's too.
   *
   * @default they go to stderr, or to the browser's console
   */
  onWarning?(message: string): void
}

/** The options, checked and copied. */
export interface Config {
  protocol: string
  postQuantum: boolean
  pipelining: boolean
  offerAllMuxers: boolean
  keepOrder: boolean
  tunnel: boolean
  suite: Suite | undefined
  crypto: CryptoInit
  staticNoiseKey: Uint8Array | undefined
  prologue: Uint8Array
  webtransportCerthashes: Uint8Array[]
  /** `undefined` if the option was not given. */
  binding: TranscriptBindingInit | undefined
}

/** Refuses at construction whatever would fail, or would weaken the protocol, later. */
export function parseInit (hybrid: boolean, init: NoiseInit, warn: (message: string) => void): Config {
  checkKeys(init, warn)

  const { suite, staticNoiseKey, prologueBytes } = init
  const binding = init.transcriptBinding ?? undefined
  const certhashes = init.extensions?.webtransportCerthashes ?? []
  const crypto = parseCryptoOption(init.crypto ?? undefined)

  checkBindingInit(binding ?? {})

  if (suite != null) {
    checkOwnSuite(suite, hybrid, crypto)
  }

  const protocol = chooseProtocol(hybrid, init)

  checkBytes('staticNoiseKey', staticNoiseKey, suite == null ? 32 : suite.keyAlgorithm.secretKeyLength)
  checkBytes('prologueBytes', prologueBytes)
  refuseIf(init.identity != null && init.identity.attach == null, 'identity must be mlDsaIdentity()')

  if (!Array.isArray(certhashes) || certhashes.length > MAX_CERTHASHES || !certhashes.every(hash => isBytes(hash))) {
    throw new InvalidConfigError(`extensions.webtransportCerthashes must be an array of Uint8Arrays, at most ${MAX_CERTHASHES}`)
  }

  const postQuantum = suite == null ? hybrid : suite.kem != null

  return {
    protocol,
    postQuantum,
    pipelining: readFlag('pipelining', init.pipelining ?? true),
    offerAllMuxers: readFlag('offerAllMuxers', init.offerAllMuxers ?? postQuantum),
    keepOrder: readFlag('keepOrder', init.keepOrder ?? false),
    tunnel: readFlag('tunnel', init.tunnel ?? true),
    suite,
    crypto,
    staticNoiseKey: staticNoiseKey == null ? undefined : new Uint8Array(staticNoiseKey),
    prologue: new Uint8Array(prologueBytes ?? EMPTY),
    webtransportCerthashes: certhashes.map(hash => new Uint8Array(hash)),
    binding: binding == null ? undefined : { ...binding, securityProtocols: binding.securityProtocols?.slice() }
  }
}

function checkKeys (init: NoiseInit, warn: (message: string) => void): void {
  checkOptions('encrypter', init, warn)
  checkOptions('extensions', init.extensions, warn)
  checkOptions('transcriptBinding', init.transcriptBinding, warn)

  // Two kinds of value skip this check. An ICryptoInterface may have any other members, and a lone primitive gets its own error later.
  if (!isClassicalCrypto(init.crypto ?? {}) && !('name' in Object(init.crypto))) {
    checkOptions('crypto', init.crypto, warn)
  }
}

function chooseProtocol (hybrid: boolean, { protocol: given, suite, transcriptBinding: binding }: NoiseInit): string {
  const identityBound = binding?.variant === 'identity' && binding.mode !== 'off'
  const hybridProtocol = identityBound ? IDENTITY_BOUND_PROTOCOL : HYBRID_PROTOCOL
  const standardProtocol = hybrid ? hybridProtocol : CLASSICAL_PROTOCOL
  const protocol = given ?? standardProtocol

  checkProtocol(protocol, suite?.name ?? STANDARD_SUITES.get(standardProtocol), identityBound)

  if (binding?.securityProtocols != null) {
    checkOwnProtocols(binding.securityProtocols, protocol)
  }

  return protocol
}

function checkProtocol (protocol: string, suiteName: string | undefined, identityBound: boolean): void {
  const standard = STANDARD_SUITES.get(protocol)

  if (!isProtocolId(protocol) || protocol.includes('\n')) {
    throw new InvalidConfigError('protocol must be a multistream-select id, such as /my-noise/1.0.0')
  }

  if (standard != null && standard !== suiteName) {
    throw new InvalidConfigError(`${protocol} means ${standard} to every other peer, so ${suiteName} needs a protocol id of your own`)
  }

  if (standard != null && identityBound && protocol !== IDENTITY_BOUND_PROTOCOL) {
    throw new InvalidConfigError(
      `transcriptBinding.variant "identity" can't run under ${protocol}, since other peers there can't verify it: ` +
      'use "extension", or a protocol id of your own'
    )
  }

  if (protocol === IDENTITY_BOUND_PROTOCOL && !identityBound) {
    throw new InvalidConfigError(`${protocol} needs transcriptBinding.variant "identity", in a mode other than "off"`)
  }
}

function checkOwnSuite (suite: Suite, hybrid: boolean, crypto: CryptoInit): void {
  checkSuite(suite)

  // The whole pattern is compared, not only its name, since the identity checks depend on the order of its tokens.
  if (![XX, XX_HFS, PQ_XX, HYBRID_XX].some(pattern => JSON.stringify(pattern) === JSON.stringify(suite.pattern))) {
    throw new InvalidConfigError(`an encrypter runs the built-in XX, XXhfs, pqXX or hybridXX, not ${suite.name}`)
  }

  if (hybrid && suite.kem == null) {
    throw new InvalidConfigError(`${suite.name} is not post-quantum: give it to noise(), not noiseHFS()`)
  }

  if ((crypto.dh ?? crypto.kem ?? crypto.cipher ?? crypto.hash) != null) {
    throw new InvalidConfigError('a suite brings its own primitives, so those in crypto would be ignored')
  }
}

function readFlag (option: string, value: unknown): boolean {
  if (typeof value !== 'boolean') {
    throw new InvalidConfigError(`${option} must be true or false`)
  }

  return value
}

function checkBytes (option: string, value: unknown, length?: number): void {
  if (value != null && !isBytes(value, length)) {
    throw new InvalidConfigError(`${option} must be ${length == null ? 'a Uint8Array' : `${length} bytes`}, and is ${describeBytes(value)}`)
  }
}
