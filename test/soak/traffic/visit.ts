import { HangError, TIMEOUT_MS, inTime, waitFor } from '../wait.ts'
import { Flow } from './flow.ts'
import { PROTOCOL, pathOf } from './member.ts'
import { breakingWire } from './wire.ts'
import type { Member } from './member.ts'
import type { Random } from './random.ts'
import type { Counts, Path, Tally } from './tally.ts'
import type { Wire } from './wire.ts'
import type { Connection, Libp2p, PeerId, Stream } from '@libp2p/interface'

const CUTS = ['dialer aborts', 'listener aborts', 'dialer closes', 'listener closes'] as const
const WIRE_CUTS = ['end', 'resetAndDestroy'] as const

/** One connection in this many lasts for many rounds of streams. */
const LONG_ONE_IN = 50

export interface VisitInit {
  name: string
  path: Path
  dialer: Member
  listener: Member
  relay: Member
  random: Random
  tally: Tally
  /** Waits until there is processor time to spare, and says whether the traffic goes on. */
  pace(): Promise<boolean>
}

/** libp2p's `hangUp` never returns on a stopped node that still lists a closed connection. */
async function hangUp (node: Libp2p, peerId: PeerId): Promise<void> {
  await inTime('a hang-up', Promise.all(node.getConnections(peerId).map(async end => end.close().catch(err => { end.abort(err) }))))
}

/** One connection from dial to close, with streams that carry data both ways. No other visit has the same two nodes meanwhile. */
export class Visit {
  readonly #init: VisitInit
  readonly #counts: Counts
  readonly #stopsBefore: number
  readonly #cut: typeof CUTS[number] | typeof WIRE_CUTS[number] | undefined
  readonly #ends: { dialer?: Connection, listener?: Connection } = {}
  #bytesToCut: number
  #isCut = false

  constructor (init: VisitInit) {
    const { path, random, tally } = init

    this.#init = init
    this.#counts = tally.paths[path]
    this.#stopsBefore = this.#stops()
    this.#cut = random.below(2) === 0 ? undefined : random.pick(path === 'tcp' || path === 'websocket' ? [...CUTS, ...WIRE_CUTS, ...WIRE_CUTS] : CUTS)
    this.#bytesToCut = 1 + random.below(random.pick([20_000, 300_000, 2_000_000]))
  }

  /** Whether either end may still be in its handshake. */
  get isOpening (): boolean {
    return this.#ends.listener == null
  }

  async run (): Promise<void> {
    const { path, dialer, listener } = this.#init
    const nodes = [dialer.node, listener.node]
    const how = WIRE_CUTS.find(each => each === this.#cut)
    let wire: Wire | undefined

    try {
      const address = listener.addressOn(path)

      wire = how == null ? undefined : await breakingWire(address, this.#bytesToCut, how, () => { this.#isCut = true })
      this.#ends.dialer = await this.#dial(async () => nodes[0].dial(wire?.address ?? address, { force: true, signal: AbortSignal.timeout(TIMEOUT_MS) }))

      if (this.#ends.dialer != null) {
        await this.#talk(this.#ends.dialer)
      }
    } catch (err) {
      if (err instanceof HangError || !this.#isDisturbed()) {
        this.#fault(err)
      }
    }

    this.#counts.cut += Number(this.#ends.dialer != null && this.#isDisturbed())

    // One end hangs up, and the other has to notice.
    try {
      await hangUp(nodes[0], listener.peerId)
      await waitFor('both ends to close', () => Object.values(this.#ends).every(end => end == null || end.timeline.close != null))
    } catch (err) {
      this.#fault(err)
    }

    wire?.close()
    await hangUp(nodes[1], dialer.peerId)
  }

  async #dial (dial: () => Promise<Connection>): Promise<Connection | undefined> {
    const { path, dialer, listener } = this.#init
    const upgrades = (): number | undefined => dialer.upgrades.get(String(listener.peerId))
    const upgradesBefore = upgrades()

    try {
      return await inTime('a dial', dial())
    } catch (err) {
      if (err instanceof HangError) {
        throw err
      } else if (this.#isDisturbed()) {
        this.#counts.cutDials++
      } else if (path.startsWith('webrtc') && upgrades() === upgradesBefore) {
        this.#counts.lostDials++
        this.#init.tally.note(`${this.#init.name}: WebRTC lost the dial: ${err}`)
      } else {
        throw err
      }
    }
  }

  async #talk (connection: Connection): Promise<void> {
    const { path, dialer, listener, random, pace } = this.#init
    let rounds = random.below(LONG_ONE_IN) === 0 ? 100 : 1 + random.below(3)

    this.#counts.connections++

    if (pathOf(connection.remoteAddr) !== path) {
      this.#fault(`the dial took ${connection.remoteAddr}`)
    }

    do {
      const running: Array<Promise<void>> = []

      try {
        for (let streams = 1 + random.below(4); streams > 0; streams--) {
          const back = random.below(2) === 0 ? this.#ends.listener : undefined
          const [near, far] = await (back == null ? this.#open(connection, dialer, listener) : this.#open(back, listener, dialer))

          running.push(this.#transfer(near, far), this.#transfer(far, near))
        }
      } finally {
        await Promise.all(running)
      }
    } while (--rounds > 0 && !this.#isDisturbed() && await pace())
  }

  async #open (connection: Connection, from: Member, to: Member): Promise<[Stream, Stream]> {
    let far: Stream | undefined

    to.awaited.set(String(from.peerId), (stream, end) => {
      far = stream
      this.#ends.listener ??= end
    })

    try {
      const near = await inTime('a new stream', connection.newStream(PROTOCOL, { signal: AbortSignal.timeout(TIMEOUT_MS) }))

      await waitFor('the handler', () => far != null || near.status !== 'open')

      if (far == null) {
        throw new Error('a stream closed before it was handled')
      }

      return [near, far]
    } finally {
      to.awaited.delete(String(from.peerId))
    }
  }

  async #transfer (writer: Stream, reader: Stream): Promise<void> {
    const flow = new Flow(this.#init.random)

    try {
      await inTime('a transfer', flow.run(writer, reader, bytes => { this.#onData(bytes) }))
    } catch {
      this.#fault(`a transfer hangs at ${flow}, with the writer ${writer.status}/${writer.writeStatus} and the reader ${reader.status}/${reader.readStatus}`)

      return
    }

    const isWhole = flow.received === flow.length

    this.#counts.bytes += flow.received
    this.#counts[isWhole ? 'whole' : 'prefixes']++
    this.#counts.quietPrefixes += Number(!isWhole && flow.readError == null)

    if (!flow.isExact || flow.received > flow.sent) {
      this.#fault(`wrong bytes in ${flow}`)
    } else if (flow.sawEnd && flow.readError == null && flow.received < flow.sent) {
      this.#fault(`the writer's end was reported after ${flow}`)
    } else if (!this.#isDisturbed() && (!isWhole || flow.readError != null || flow.writeError != null)) {
      this.#fault(`nothing cut the transfer, which ended with ${flow}`)
    }
  }

  #onData (bytes: number): void {
    const cut = CUTS.find(each => each === this.#cut)

    this.#bytesToCut -= bytes

    if (cut != null && this.#bytesToCut <= 0 && !this.#isCut) {
      const end = cut.startsWith('dialer') ? this.#ends.dialer : this.#ends.listener

      this.#isCut = true

      if (cut.endsWith('aborts')) {
        end?.abort(new Error('cut by the soak'))
      } else {
        end?.close().catch(err => { end.abort(err) })
      }
    }
  }

  #stops (): number {
    const { path, dialer, listener, relay } = this.#init

    return dialer.stops + listener.stops + (path === 'relay' || path === 'webrtc' ? relay.stops : 0)
  }

  #isDisturbed (): boolean {
    return this.#isCut || this.#stops() !== this.#stopsBefore
  }

  #fault (what: unknown): void {
    const { name, dialer, listener, tally } = this.#init
    const causes = [this.#isCut ? this.#cut : 'not cut', this.#stops() === this.#stopsBefore ? 'no restart' : 'a restart']

    tally.fault(`${name}, ${dialer.name} to ${listener.name} (${causes.join(', ')}; ends ${this.#ends.dialer?.status} and ${this.#ends.listener?.status})`, what)
  }
}
