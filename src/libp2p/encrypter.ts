import { serviceCapabilities } from '@libp2p/interface'
import { AbortError, InvalidConfigError, InvalidUsageError, NoiseError, inContext, reasonOf } from '../errors.ts'
import { checkOptions } from './options/known-options.ts'
import { UnexpectedPeerError } from './errors.ts'
import { loadCredentials } from './handshake/credentials.ts'
import { HandshakeWire } from './handshake/handshake-wire.ts'
import { ADMIT, Libp2pHandshake, OPENING, openHandshake } from './handshake/handshake.ts'
import { MuxerChoice } from './handshake/muxer-choice.ts'
import { checkOwnProtocols } from './handshake/transcript-binding.ts'
import { contextOf } from './node-context.ts'
import { parseInit } from './options/config.ts'
import { checkCalled, checkLibp2pVersion, findWeakness } from './options/set-up.ts'
import { EncryptedStream } from './stream/encrypted-stream.ts'
import { RawFrameSource } from './stream/raw-frame-source.ts'
import { attemptOf } from './upgrader/gate.ts'
import { describeEncrypters, markOwn } from './upgrader/node-encrypters.ts'
import { pipelineDials } from './upgrader/pipelining.ts'
import type { Credentials } from './handshake/credentials.ts'
import type { AdmitPeer, Opening } from './handshake/handshake.ts'
import type { Binding } from './handshake/transcript-binding.ts'
import type { Counters } from './metrics.ts'
import type { NodeContext } from './node-context.ts'
import type { Config, NoiseExtensions, NoiseInit } from './options/config.ts'
import type { NodeEncrypter } from './upgrader/node-encrypters.ts'
import type { Role } from '../noise/patterns/pattern.ts'
import type {
  ComponentLogger, ConnectionEncrypter, Libp2pEvents, Logger, MessageStream, Metrics, PeerId, PrivateKey,
  SecureConnectionOptions, SecuredConnection, Startable, TypedEventTarget, Upgrader
} from '@libp2p/interface'

/** What an encrypter takes from its node. */
export interface NoiseComponents {
  /** The node's id. */
  peerId: PeerId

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
  readonly #context: NodeContext
  #loading: Promise<Credentials> | undefined
  #credentials: Credentials | undefined

  /** @internal */
  constructor (components: NoiseComponents, init: NoiseInit | undefined, hybrid: boolean) {
    this.#components = components
    this.#context = contextOf(components)
    this.#config = parseInit(hybrid, init ?? {}, this.#context.warnings.add)
    this.#context.warnings.redirect(init?.onWarning)
    this.#log = components.logger.forComponent('libp2p:noise-hfs')
    this.protocol = this.#config.protocol

    markOwn({
      encrypter: this,
      postQuantum: this.#config.postQuantum,
      pipelining: this.#config.pipelining,
      // A subclass or a patch of `secureOutbound` may drop the opening, and message 1 would then be sent twice.
      opener: () => this.secureOutbound === NoiseEncrypter.prototype.secureOutbound
        ? async () => openHandshake(await this.#load(), this.#config)
        : undefined
    })
  }

  /** Called by libp2p before anything listens. It refuses an old libp2p, and a stale list of security protocols. */
  beforeStart (): void {
    checkLibp2pVersion(this.#components)

    const given = this.#config.binding?.securityProtocols
    const actual = this.#nodeEncrypters().map(({ protocol }) => protocol)

    if (given != null && actual.length > 0 && JSON.stringify(given) !== JSON.stringify(actual)) {
      throw new InvalidConfigError(
        `transcriptBinding.securityProtocols is [${given.join(', ')}], ` +
        `but the node's encrypters are [${actual.join(', ')}]: correct the list or leave it out`
      )
    }

    const { sends, protocols } = this.#binding()

    if (sends && protocols != null) {
      checkOwnProtocols(protocols, this.protocol)
    }

    if (this.#nodeEncrypters().every(({ own }) => own?.pipelining !== false)) {
      pipelineDials(this.#components.upgrader)
    }
  }

  /** Called by libp2p. It chooses the providers and signs the static key, which the first handshake does otherwise. */
  async start (): Promise<void> {
    const encrypters = this.#nodeEncrypters()
    const { warnings, connections, declaredPostQuantum } = this.#context
    const { postQuantum, binding, prologue } = this.#config
    const weakness = postQuantum ? findWeakness(encrypters, declaredPostQuantum) : undefined

    if (weakness != null) {
      warnings.add(weakness)
    }

    if ((binding != null || prologue.length > 0) &&
      encrypters.some(({ protocol, own }) => protocol === this.protocol && own?.encrypter !== this)) {
      warnings.add(`${this.protocol} is listed twice, so the first is ignored`)
    }

    connections.expect(this.protocol)

    const { suite, verifier } = await this.#load()
    const primitives = [suite.dh, suite.kem, suite.cipher, suite.hash, verifier].filter(primitive => primitive != null)

    this.#log('%s runs %s', this.protocol, primitives.map(({ name, provider }) => `${name} on ${provider ?? 'a given provider'}`).join(', '))
  }

  /** Called by libp2p. The static key is kept for a restart, and each connection wipes its own keys. */
  stop (): void {}

  /** Runs the handshake as the initiator. If it fails, `connection` is aborted. */
  async secureOutbound (connection: MessageStream, options?: SecureConnectionOptions): Promise<SecuredConnection<NoiseExtensions>> {
    return this.#secure('initiator', connection, options ?? {})
  }

  /** Runs the handshake as the responder. If it fails, `connection` is aborted. */
  async secureInbound (connection: MessageStream, options?: SecureConnectionOptions): Promise<SecuredConnection<NoiseExtensions>> {
    return this.#secure('responder', connection, options ?? {})
  }

  async #secure (role: Role, raw: MessageStream, options: SecureConnectionOptions): Promise<SecuredConnection<NoiseExtensions>> {
    const opening = (options as { [OPENING]?(): Promise<Opening> | undefined })[OPENING]?.()

    const { signal, remotePeer, skipStreamMuxerNegotiation } = options
    const factories = skipStreamMuxerNegotiation === true ? undefined : this.#components.upgrader.getStreamMuxers()
    const muxers = new MuxerChoice(role, this.#config.offerAllMuxers, factories ?? undefined)
    const binding = this.#binding()
    const framed = new RawFrameSource(raw)
    const wire = new HandshakeWire(framed)
    const onDowngrade = (err: Error, peer: PeerId): void => { this.#onDowngrade(err, peer, role, raw, options) }
    const admit = (options as { [ADMIT]?: AdmitPeer })[ADMIT]
    const handshake = new Libp2pHandshake({ role, wire, config: this.#config, binding, muxers, expectedPeer: remotePeer, onDowngrade, admit })

    // Racing the whole handshake covers every wait in it, signing included.
    const outcome = Promise.withResolvers<Awaited<ReturnType<Libp2pHandshake['run']>>>()
    const onAbort = (): void => {
      const err = new AbortError(`it was aborted: ${reasonOf(signal?.reason)}`, { cause: signal?.reason })
      wire.fail(err)
      outcome.reject(err)
    }

    signal?.addEventListener('abort', onAbort)

    try {
      checkOptions('secure', options)

      if (signal?.aborted === true) {
        onAbort()
      } else {
        this.#load().then(async credentials => handshake.run(credentials, await opening)).then(outcome.resolve, outcome.reject)
      }

      const { transport, ...peer } = await outcome.promise
      const connection = new EncryptedStream(framed, transport, this.protocol, this.#context.counters)
      this.#count('handshakes', 'postQuantumHandshakes')

      return { ...peer, connection, streamMuxer: muxers.chosen }
    } catch (cause) {
      const err = inContext(asOwnError(cause), `${this.protocol} handshake failed as ${role} at message ${handshake.message}`)

      // A signer that never answers must not hold up the handshakes after this one.
      if (this.#credentials == null) {
        this.#loading = undefined
      }

      wire.fail(err)
      handshake.destroy()
      framed.release(err)
      this.#count('handshakeErrors', 'postQuantumHandshakeErrors')
      this.#log('%e', err)

      throw err
    } finally {
      signal?.removeEventListener('abort', onAbort)
    }
  }

  async #load (): Promise<Credentials> {
    if (this.#credentials == null) {
      const loading = this.#loading ??= loadCredentials(this.#config, this.#components.privateKey)

      try {
        const loaded = await loading
        this.#credentials ??= loaded
      } finally {
        this.#loading = this.#loading === loading ? undefined : this.#loading
      }
    }

    return this.#credentials
  }

  /** Signing costs time, so by default a binding is sent only where a downgrade can land. */
  #binding (): Binding {
    const { binding: init, postQuantum } = this.#config
    const mode = init?.mode ?? 'enforce'
    const encrypters = this.#nodeEncrypters()
    const isListed = encrypters.some(({ own }) => own?.encrypter === this)
    const protocols = init?.securityProtocols ?? (isListed ? encrypters.map(({ protocol }) => protocol) : undefined)

    return {
      mode,
      variant: init?.variant ?? 'extension',
      protocols,
      sends: mode !== 'off' && (init != null || (!postQuantum && encrypters.length > 1)),
      required: mode === 'require' && !postQuantum
    }
  }

  /** libp2p has no upgrader yet while it constructs the encrypters. */
  #nodeEncrypters (): NodeEncrypter[] {
    return describeEncrypters(this.#components.upgrader.getConnectionEncrypters?.())
  }

  #onDowngrade (err: Error, peerId: PeerId, role: Role, raw: MessageStream, options: SecureConnectionOptions): void {
    const { protocol, direction, remoteAddr } = attemptOf(raw, this.protocol, role === 'initiator' ? 'outbound' : 'inbound', options)
    const enforced = this.#config.binding?.mode !== 'warn'

    this.#context.counters?.downgrades.increment()
    this.#log.error('with %p: %s', peerId, err.message)
    this.#context.downgradeListeners.forEach(listener => { listener({ peerId, protocol, direction, remoteAddr, enforced }) })
  }

  #count (all: keyof Counters, postQuantum: keyof Counters): void {
    this.#context.counters?.[all].increment()

    if (this.#config.postQuantum) {
      this.#context.counters?.[postQuantum].increment()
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

/** The hybrid post-quantum encrypter, `/noise-mlkem768-hfs/0.2.0`. List it first. */
export function noiseHFS (init?: NoiseInit): (components: NoiseComponents) => NoiseHFS {
  checkCalled('noiseHFS', init)

  return components => new NoiseHFS(components, init)
}

/** The classical encrypter, `/noise`, which detects a downgrade from the hybrid. */
export function noise (init?: NoiseInit): (components: NoiseComponents) => ConnectionEncrypter<NoiseExtensions> {
  checkCalled('noise', init)

  return components => new NoiseEncrypter(components, init, false)
}

/** Only a component or an option that breaks its type can throw anything else. */
function asOwnError (err: unknown): Error {
  return err instanceof NoiseError || err instanceof UnexpectedPeerError ? err : new InvalidUsageError(reasonOf(err), { cause: err })
}
