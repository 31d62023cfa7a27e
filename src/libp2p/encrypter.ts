import { serviceCapabilities } from '@libp2p/interface'
import { InvalidConfigError, InvalidUsageError, NoiseError, abortErrorOf, inContext, reasonOf } from '../errors.ts'
import { endTurn } from '../framing/end-of-turn.ts'
import { createAttempt, findAttempt } from './attempt.ts'
import { UnexpectedPeerError } from './errors.ts'
import { certhashes } from './handshake/certhashes.ts'
import { loadCredentials } from './handshake/credentials.ts'
import { openHandshake, shakeHands } from './handshake/handshake.ts'
import { muxerChoice } from './handshake/muxers.ts'
import { TranscriptBinding, checkOwnProtocols, protocolsToSend } from './handshake/transcript-binding.ts'
import { X25519, X25519_MLKEM768, keyExchangeOf } from './key-exchange.ts'
import { NodeSecurity } from './node-security.ts'
import { parseInit } from './options/config.ts'
import { checkOptions } from './options/known-options.ts'
import { addProtections, checkProtections } from './options/protections.ts'
import { checkCalled, checkLibp2pVersion, listedProtocols } from './options/set-up.ts'
import { findWeakness } from './options/weakness.ts'
import { EncryptedStream } from './stream/encrypted-stream.ts'
import { RawFrameSource } from './stream/raw-frame-source.ts'
import { RawWire } from './stream/raw-wire.ts'
import { attach } from './upgrader/attach.ts'
import type { Attempt } from './attempt.ts'
import type { Credentials } from './handshake/credentials.ts'
import type { PayloadExtension } from './handshake/extension.ts'
import type { Counters } from './metrics.ts'
import type { Config, NoiseExtensions, NoiseInit } from './options/config.ts'
import type { Attachable } from './upgrader/attach.ts'
import type { Role } from '../noise/patterns/pattern.ts'
import type {
  ComponentLogger, ConnectionEncrypter, Libp2pEvents, Logger, MessageStream, Metrics, PeerId, PrivateKey,
  SecureConnectionOptions, SecuredConnection, Startable, TypedEventTarget, Upgrader
} from '@libp2p/interface'

/** The time limit of a handshake that is given no signal. libp2p gives an upgrade the same time. */
const TIMEOUT_MS = 10_000

/** What an encrypter takes from its node. */
export interface NoiseComponents {
  /** It may be left out, since the id follows from `privateKey`. */
  peerId?: PeerId

  /** The node's identity, which signs the Noise static key. */
  privateKey: PrivateKey

  /** The encrypter logs as `libp2p:noise-hfs`. */
  logger: ComponentLogger

  /** Gives the node's muxers and, for transcript binding, its encrypters. */
  upgrader: Pick<Upgrader, 'getStreamMuxers'> & Partial<Pick<Upgrader, 'getConnectionEncrypters'>>

  /** Where the counters go. */
  metrics?: Metrics

  /** Tells of the node's connections, which are counted by their encryption. */
  events?: TypedEventTarget<Libp2pEvents>
}

/** The one encrypter behind `noiseHFS` and `noise`. */
export class NoiseEncrypter implements ConnectionEncrypter<NoiseExtensions>, Startable {
  /** The multistream-select id. */
  readonly protocol: string

  /** Names this component in libp2p's messages. */
  readonly [Symbol.toStringTag] = 'libp2p-noise-hfs'

  /** What other components can depend on, as with the classical package. */
  readonly [serviceCapabilities]: string[] = ['@libp2p/connection-encryption', '@libp2p/noise']

  readonly #components: NoiseComponents
  readonly #config: Config
  readonly #log: Logger
  readonly #node: NodeSecurity
  #loading: Promise<Credentials> | undefined
  #credentials: Credentials | undefined

  /** @internal */
  constructor (components: NoiseComponents, init: NoiseInit | undefined, hybrid: boolean) {
    this.#components = components
    this.#node = NodeSecurity.of(components)
    this.#config = parseInit(hybrid, init ?? {}, this.#node.warnings.add)
    this.#log = components.logger.forComponent('libp2p:noise-hfs')
    this.protocol = this.#config.protocol

    this.#node.warnings.redirect(init?.onWarning)
    init?.identity?.attach(this.#node, components.privateKey, this.#config)

    const listed = listedProtocols(components)
    const { suite, postQuantum } = this.#config
    const standardKeyExchange = postQuantum ? X25519_MLKEM768 : X25519

    // A service may make an encrypter for its own streams. That one must not replace the node's encrypter with the same id.
    if (listed?.includes(this.protocol) !== true) {
      this.#node.add({
        encrypter: this,
        keyExchange: suite == null ? standardKeyExchange : keyExchangeOf(suite),
        config: this.#config,
        takesOpening: () => this.secureOutbound === NoiseEncrypter.prototype.secureOutbound,
        open: async () => openHandshake(await this.#load())
      })
    }

    // libp2p is still creating its encrypters. We attach now, since it won't call `beforeStart` on one that a program has wrapped.
    if (listed == null) {
      addProtections(this.#node.protections, this.#config)
      queueMicrotask(() => { this.#attach() })
    }
  }

  /** Called by libp2p before anything listens. It refuses an old libp2p, and a list of encrypters that doesn't fit the options. */
  beforeStart (): void {
    checkLibp2pVersion(this.#components)
    this.#attach()
    checkProtections(this.#node.protections, this.#node.encrypters(this.#components.upgrader))

    const given = this.#config.binding?.securityProtocols
    const actual = listedProtocols(this.#components) ?? []
    const isCurrent = [actual, this.#node.orderAsListed].some(order => JSON.stringify(order) === JSON.stringify(given))

    if (given != null && actual.length > 0 && !isCurrent) {
      throw new InvalidConfigError(
        `transcriptBinding.securityProtocols is [${given.join(', ')}], ` +
        `but the node's encrypters are [${actual.join(', ')}]: correct the list or leave it out`
      )
    }

    const sent = protocolsToSend(this.#config, this.#nodeProtocols(false))

    if (sent != null) {
      checkOwnProtocols(sent, this.protocol)
    }
  }

  /** Called by libp2p. It chooses the providers and signs the static key, which the first handshake does otherwise. */
  async start (): Promise<void> {
    const { warnings, connections, policies } = this.#node
    const weakness = findWeakness(this.#node.encrypters(this.#components.upgrader), policies)

    if (weakness !== '') {
      warnings.add(weakness)
    }

    connections.expect(this.protocol)

    const { suite, verifier } = await this.#load()
    const primitives = [suite.dh, suite.kem, suite.cipher, suite.hash, verifier].filter(primitive => primitive != null)

    this.#log('%s runs %s', this.protocol, primitives.map(({ name, provider }) => `${name} on ${provider ?? 'yours'}`).join(', '))
  }

  /** Called by libp2p, just before its listeners destroy their sockets. The static key is kept for a restart. */
  stop (): void {
    endTurn()
  }

  /** Runs the handshake as the initiator. If it fails, `connection` is aborted. */
  async secureOutbound (connection: MessageStream, options?: SecureConnectionOptions): Promise<SecuredConnection<NoiseExtensions>> {
    return this.#secure('initiator', connection, options ?? {})
  }

  /** Runs the handshake as the responder. If it fails, `connection` is aborted. */
  async secureInbound (connection: MessageStream, options?: SecureConnectionOptions): Promise<SecuredConnection<NoiseExtensions>> {
    return this.#secure('responder', connection, options ?? {})
  }

  /** A failure is only logged, since a handshake works without the patches. A policy needs them, and throws by itself. */
  #attach (): void {
    try {
      attach(this.#node, this.#components as NoiseComponents & Attachable)
    } catch (err) {
      this.#log('could not attach to the upgrader: %e', err)
    }
  }

  async #secure (role: Role, raw: MessageStream, options: SecureConnectionOptions): Promise<SecuredConnection<NoiseExtensions>> {
    const signal = options.signal ?? AbortSignal.timeout(TIMEOUT_MS)
    const found = findAttempt(raw, options)
    // In an upgrade, the guard has prepared the attempt. A direct call gets a new attempt, which no policy judges.
    const attempt = found?.stage === 'chosen' ? found : createAttempt(role === 'initiator' ? 'outbound' : 'inbound', raw, this.protocol)
    const source = new RawFrameSource(raw, attempt.transport)
    const wire = new RawWire(source)
    const onAbort = (): void => { wire.fail(abortErrorOf(signal)) }
    let message = 1

    try {
      checkOptions('secure', options)
      signal.addEventListener('abort', onAbort)

      if (signal.aborted) {
        onAbort()
      }

      const extensions = this.#extensions(attempt, attempt === found, options)
      const credentials = this.#credentials ?? await wire.whileOpen(async () => this.#load())
      const opening = attempt.opening == null ? undefined : await wire.whileOpen(async () => attempt.opening)
      const onMessage = (number: number): void => { message = number }
      const transport = await shakeHands(wire, { role, credentials, attempt, extensions, expectedPeer: options.remotePeer, onMessage }, opening)
      const connection = new EncryptedStream(source, transport, this.protocol, this.#node.counters)
      const { peerId, muxer, remoteCerthashes = [], remoteMuxers = [] } = attempt

      this.#count('xxhandshake_successes', 'post_quantum_handshake_successes')

      return {
        connection,
        remotePeer: peerId as PeerId,
        remoteExtensions: { webtransportCerthashes: remoteCerthashes, streamMuxers: remoteMuxers },
        streamMuxer: muxer
      }
    } catch (cause) {
      const err = inContext(asOwnError(cause), `${this.protocol} handshake failed as ${role} at message ${message}`)

      // The next handshake loads the credentials anew, in case this load hangs on a signer that never answers.
      if (this.#credentials == null) {
        this.#loading = undefined
      }

      source.release(err)
      this.#count('xxhandshake_error', 'post_quantum_handshake_error')
      this.#log('%e', err)

      throw err
    } finally {
      signal.removeEventListener('abort', onAbort)
    }
  }

  /** The payload's extensions for one handshake. A downgrade is looked for first, so that no other fault hides it. */
  #extensions (attempt: Attempt, isUpgrade: boolean, { skipStreamMuxerNegotiation }: SecureConnectionOptions): PayloadExtension[] {
    const config = this.#config
    const muxers = skipStreamMuxerNegotiation === true ? undefined : this.#components.upgrader.getStreamMuxers()
    const protocols = attempt.tunnelProtocols ?? this.#nodeProtocols(isUpgrade)
    const takesNodeMode = protocols != null && !config.postQuantum && this.#node.protections.binding
    const binding = takesNodeMode ? { ...config.binding, mode: 'require' as const } : config.binding

    return [
      new TranscriptBinding({ ...config, binding }, protocols, (err, enforced) => { this.#onDowngrade(attempt, err, enforced) }),
      muxerChoice(muxers ?? new Map(), config.offerAllMuxers),
      certhashes(config.webtransportCerthashes),
      ...config.postQuantum && this.#node.identity != null ? [this.#node.identity] : []
    ]
  }

  async #load (): Promise<Credentials> {
    if (this.#credentials == null) {
      const loaded = await (this.#loading ??= loadCredentials(this.#config, this.#components.privateKey).finally(() => { this.#loading = undefined }))

      await this.#node.identity?.start(this.#config.staticNoiseKey)
      this.#credentials ??= loaded
    }

    return this.#credentials
  }

  /** The ids of the node's encrypters, if this handshake's protocol was chosen from them. */
  #nodeProtocols (isUpgrade: boolean): string[] | undefined {
    const protocols = listedProtocols(this.#components) ?? []

    return protocols.length > 0 && (isUpgrade || this.#node.runs(this, this.#components.upgrader)) ? protocols : undefined
  }

  #onDowngrade (attempt: Attempt, err: Error, enforced: boolean): void {
    this.#node.counters?.security_protocol_downgrades.increment()
    this.#log.error('with %p: %s', attempt.peerId, err.message)

    for (const policy of this.#node.policies) {
      policy.onDowngrade(attempt, enforced)
    }
  }

  #count (all: keyof Counters, postQuantum: keyof Counters): void {
    this.#node.counters?.[all].increment()

    if (this.#config.postQuantum) {
      this.#node.counters?.[postQuantum].increment()
    }
  }
}

/** The hybrid post-quantum connection encrypter. `noiseHFS()` makes one for a node. */
export class NoiseHFS extends NoiseEncrypter {
  /** Checks `init`, and throws an `InvalidConfigError` if it is wrong. */
  constructor (components: NoiseComponents, init?: NoiseInit) {
    super(components, init, true)
  }
}

/** The hybrid post-quantum encrypter, `/noise-mlkem768-hfs/0.2.0`. The node dials it first. */
export function noiseHFS (init?: NoiseInit): (components: NoiseComponents) => NoiseHFS {
  checkCalled('noiseHFS', init)

  return components => new NoiseHFS(components, init)
}

/** The classical encrypter, `/noise`, which detects a downgrade from the hybrid. */
export function noise (init?: NoiseInit): (components: NoiseComponents) => ConnectionEncrypter<NoiseExtensions> {
  checkCalled('noise', init)

  return components => new NoiseEncrypter(components, init, false)
}

/** Any other error comes from a component or an option that doesn't match its type. */
function asOwnError (err: unknown): Error {
  return err instanceof NoiseError || err instanceof UnexpectedPeerError ? err : new InvalidUsageError(reasonOf(err), { cause: err })
}
