import { tick, until } from '../fixtures/async.ts'
import { patterned } from '../fixtures/bytes.ts'
import { listenersOn } from '../fixtures/pipe.ts'
import { IncomingWire } from './incoming-wire.ts'
import { ManualPeer } from './manual-peer.ts'
import { orHang } from './or-hang.ts'
import { MuxedEnd, connectionEnd } from './raw-ends.ts'
import type { ManualKeys } from './manual-peer.ts'
import type { RawEnd } from './raw-ends.ts'
import type { Scenario, Step } from './scenario.ts'
import type { Role } from '../../src/noise.ts'
import type { ConnectionEncrypter, StreamCloseEvent, StreamMessageEvent } from '@libp2p/interface'

/** Plays a scenario against one encrypter, and records what happened. It judges nothing. */
export class Play {
  readonly wire = new IncomingWire()
  readonly raw: RawEnd
  readonly peer: ManualPeer
  /** The steps that ended or broke something, as far as they came while the raw stream was open. */
  readonly endings = new Set<Step[0]>()
  /** The same, as it stood when the peer's last handshake byte arrived. */
  earlyEndings: Array<Step[0]> | undefined
  handshakeError: Error | undefined
  stream: any
  readonly received: Uint8Array[] = []
  readonly closes: StreamCloseEvent[] = []
  ends = 0
  iteration: { error?: Error } | undefined
  accepted = 0
  /** Whether the raw stream closed with bytes still in its queue. */
  stranded = false
  /** Whether the transport ever asked for a drain. */
  wasFull = false
  /** Whether this end closed both directions before the peer had ended, and so gave up what was still on its way. */
  closedFirst = false
  /** The calls that have yet to settle. */
  readonly pending = new Set<Step>()
  /** Rules that were broken on the way. */
  readonly breaches: string[] = []
  signalListeners = 0
  readonly #scenario: Scenario
  readonly #ownListeners: number
  readonly #controller = new AbortController()
  readonly #peerBacklog: number[] = []
  #peerSent = 0
  #peerMessages: number
  #calls = 0
  #paused = false
  #iterating = false
  #inListener = false

  constructor (scenario: Scenario, keys: ManualKeys, role: Role) {
    const onWrite = (chunk: Uint8Array): void => {
      this.#breach(this.handshakeError != null, 'wrote after the handshake failed')
      this.peer.receive(chunk)
    }

    this.#scenario = scenario
    this.#peerMessages = role === 'initiator' ? 1 : 2
    this.peer = new ManualPeer(keys, role === 'initiator' ? 'responder' : 'initiator')
    this.raw = scenario.muxed ? new MuxedEnd(onWrite) : connectionEnd(onWrite)
    this.raw.addEventListener('close', () => { this.stranded = this.raw.writeBufferLength > 0 })
    this.#ownListeners = listenersOn(this.raw as any)
  }

  get listenersLeft (): number {
    return listenersOn(this.raw as any) - this.#ownListeners
  }

  async run (encrypter: ConnectionEncrypter<any>, role: Role): Promise<void> {
    const { before, during, after, closer } = this.#scenario

    if (role === 'responder') {
      this.wire.add(await this.peer.advance())
    }

    await this.#play(before)

    const handshake = encrypter[role === 'initiator' ? 'secureOutbound' : 'secureInbound'](this.raw, { signal: this.#countedSignal() })
      .then(async ({ connection }) => {
        this.stream = connection
        connection.addEventListener('close', event => this.closes.push(event))
        connection.addEventListener('end', () => this.ends++)
        await this.#play(after)
      }, err => { this.handshakeError = err })

    await this.#play(during[0])
    this.#unblock()

    // A peer that is sent a message under the wrong keys gives up.
    const answer = await orHang('the handshake', Promise.race([this.peer.advance().catch(() => { this.#do(['peerReset']) }), handshake]))

    if (answer != null) {
      this.wire.add(answer)

      // The initiator's answer completes the peer's handshake, whenever it comes.
      void this.peer.advance().then(() => { this.#flushPeerBacklog() }, () => {})
      this.#flushPeerBacklog()
      await this.#play(during[1])
    }

    if (this.stream == null) {
      this.#unblock()
    }

    await orHang('the handshake', handshake)

    if (this.stream != null) {
      await this.#finish(closer)
    }

    await tick()
  }

  /** Lets the handshake go on. After a damaged length the encrypter rightly waits, until the peer leaves. */
  #unblock (): void {
    this.#do(['drain'])
    this.#do(['deliver', this.wire.queued])

    if (this.wire.corrupted) {
      this.#do(['peerClose'])
    }
  }

  /** Gives the stream every chance to deliver, and then ends it. */
  async #finish (closer: Scenario['closer']): Promise<void> {
    this.#calls = Infinity
    await this.#play([['drain'], ['microtasks', 3]])
    await until(() => this.peer.idle)
    await this.#play([['listen'], ['resume'], ['microtasks', 3], ['deliver', Infinity], ['tick']])
    this.#breach(this.stream.status === 'open' && this.stream.writableNeedsDrain, 'no drain came')
    this.#breach(this.stream.status === 'open' && this.wire.queued > 0 && this.#peerCanSend(), 'the transport stayed paused')
    await this.#play([[closer], ['microtasks', 10], ['peerCloseWrite'], ['microtasks', 10], ['close']])
  }

  async #play (steps: Step[]): Promise<void> {
    for (const step of steps) {
      if (step[0] === 'tick') {
        await tick()
        this.#breach(this.#gathered() > 0, 'a write outlived its turn')
      } else if (step[0] === 'microtasks') {
        for (let i = 0; i < step[1]; i++) {
          await Promise.resolve()
        }
      } else {
        this.#do(step)
      }
    }
  }

  #do (step: Step): void {
    try {
      this.#transportStep(step)
      this.#rawEnding(step)
      this.#userStep(step)
    } catch (err) {
      this.breaches.push(`${step[0]} threw ${(err as Error).stack}`)
    }
  }

  #transportStep ([name, count = 0]: Step): void {
    const { raw, wire } = this

    if (name === 'deliver' || name === 'deliverList') {
      if (this.#peerCanSend() && (!raw.transportPaused || this.#scenario.ignoresPause)) {
        const chunk = wire.take(count, name === 'deliverList')
        this.earlyEndings ??= wire.hasIntact(this.#peerMessages) ? [...this.endings] : undefined
        raw.onData(chunk)
      }
    } else if (name === 'peerSend' || name === 'arrive') {
      this.#peerBacklog.push(count)
      this.#flushPeerBacklog()
      this.#do(['deliver', name === 'arrive' ? Infinity : 0])
    } else if (name === 'corrupt') {
      wire.corrupt(count)
    } else if (name === 'full') {
      raw.full = this.wasFull = true
    } else if (name === 'drain' || name === 'drainAndFill') {
      raw.drain()
      raw.full = name === 'drainAndFill'
      this.wasFull ||= raw.full
    }
  }

  #rawEnding ([name]: Step): void {
    const { raw } = this

    if (name === 'peerClose' || (name === 'peerCloseWrite' && !this.#scenario.muxed)) {
      this.#end('peerClose', () => { raw.onTransportClosed() })
    } else if (name === 'peerCloseWrite') {
      this.#end(name, () => { raw.onRemoteCloseWrite() })
    } else if (name === 'peerReset') {
      this.#end(name, () => { raw.onRemoteReset() })
    } else if (name === 'abortRaw') {
      this.#end(name, () => { raw.abort(new Error('raw stream aborted')) })
    } else if (name === 'closeRaw') {
      this.#end(name, () => { this.#track([name], raw.close()) })
    } else if (name === 'signal') {
      // Once the handshake is over, the signal must change nothing.
      if (this.stream == null) {
        this.endings.add(name)
      }

      this.#controller.abort()
    }
  }

  #userStep ([name, count = 0]: Step): void {
    const { stream } = this

    if (stream == null) {
      return
    }

    if (name === 'send' || name === 'sendList') {
      this.#send(count, name === 'sendList')
    } else if (name === 'onDrain') {
      this.#track([name], stream.onDrain())
    } else if ((name === 'pause' || name === 'resume') && stream.readStatus !== 'closed') {
      this.#paused = name === 'pause'
      stream[name]()
      this.#breach(name === 'pause' && this.raw.status === 'open' && this.#peerCanSend() && !this.raw.transportPaused && !this.#inListener, 'a paused reader left the transport running')
    } else if (name === 'bounce') {
      this.#do(['pause'])
      this.#do(['resume'])
    } else if (name === 'listen') {
      this.#listen()
    } else if (name === 'unlisten') {
      stream.removeEventListener('message', this.#onMessage)
    } else if (name === 'close') {
      this.#end(name, () => {})
      this.#track([name], stream.close())
    } else if (name === 'closeRead') {
      this.endings.add(name)
      this.#track([name], stream.closeRead())
    } else if (name === 'abort') {
      this.endings.add(name)
      stream.abort(new Error('stream aborted'))
    }
  }

  readonly #onMessage = ({ data }: StreamMessageEvent): void => {
    // A listener that has yet to use its own chunk, or a second listener, would see the next one first.
    this.#breach(this.#inListener, 'a message came inside the listener')
    this.#breach(this.#paused, 'a paused reader got a message')
    this.#breach(this.endings.has('abort') || this.endings.has('closeRead'), 'a message came after the reader gave up')
    this.#breach(this.ends > 0, 'a message came after the end')
    this.received.push(data.subarray())
    this.#inListener = true
    this.#scenario.reactions[this.#calls++]?.forEach(step => { this.#do(step) })
    this.#inListener = false
  }

  #listen (): void {
    if (!this.#scenario.iterates) {
      this.stream.addEventListener('message', this.#onMessage)
    } else if (!this.#iterating) {
      this.#iterating = true

      void (async () => {
        for await (const chunk of this.stream) {
          this.received.push(chunk.subarray())
          this.#scenario.reactions[this.#calls++]?.forEach(step => { this.#do(step) })
        }
      })().then(() => { this.iteration = {} }, error => { this.iteration = { error } })
    }
  }

  #send (length: number, asList: boolean): void {
    const mayRefuse = this.stream.writeStatus !== 'writable' || this.raw.writeStatus !== 'writable'
    const data = this.wire.lend(patterned(length, this.accepted), asList)

    try {
      const canSendMore = this.stream.send(data)
      this.accepted += length
      this.#breach(this.#gathered() >= 65_504, 'a whole frame was held back')
      this.#breach(length > 0 && canSendMore && this.raw.writableNeedsDrain, 'send hid that the transport is full')
    } catch (err) {
      if (!mayRefuse || (err as Error).name !== 'StreamStateError') {
        throw err
      }
    }
  }

  #gathered (): number {
    return this.stream == null ? 0 : this.stream.writeBufferLength - this.raw.writeBufferLength
  }

  #flushPeerBacklog (): void {
    for (const length of this.peer.ready ? this.#peerBacklog.splice(0) : []) {
      this.wire.add(this.peer.seal(patterned(length, this.#peerSent)), length)
      this.#peerSent += length
    }
  }

  #peerCanSend (): boolean {
    return this.raw.remoteWriteStatus !== 'closed'
  }

  #end (name: Step[0], action: () => void): void {
    if (this.raw.status === 'open' || this.raw.status === 'closing') {
      this.closedFirst ||= (name === 'close' || name === 'closeRaw') && !this.#scenario.muxed && this.#peerCanSend()
      this.endings.add(name)
      action()
    }
  }

  #track (step: Step, call: Promise<unknown>): void {
    this.pending.add(step)
    void call.catch(() => {}).then(() => this.pending.delete(step))
  }

  #breach (happened: boolean, rule: string): void {
    if (happened) {
      this.breaches.push(rule)
    }
  }

  #countedSignal (): AbortSignal {
    const { signal } = this.#controller

    for (const [method, change] of [['addEventListener', 1], ['removeEventListener', -1]] as const) {
      signal[method] = (type: string, listener: any) => {
        this.signalListeners += change
        EventTarget.prototype[method].call(signal, type, listener)
      }
    }

    return signal
  }
}
