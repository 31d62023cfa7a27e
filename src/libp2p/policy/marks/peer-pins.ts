import { withDeadline } from '../../deadline.ts'
import { nameOf } from './mark.ts'
import { briefly } from './marker.ts'
import type { MarkStore, MarkStoreInit } from './mark-store.ts'
import type { Marker } from './marker.ts'
import type { Connection, MessageStream, PeerId } from '@libp2p/interface'

/** How long `addAfterLookUp` waits for the store. If the read takes longer, the key is not pinned. */
const READ_WAIT_MS = 4000

/** A peer's first proven key, until it is stored. It counts as a pin, so that a second connection can't prove another key meanwhile. */
interface Claim {
  fingerprint: string

  /** The connection that proved the key, once it has opened. */
  connection?: Connection
}

export interface PeerPinsInit extends Omit<MarkStoreInit, 'datastore'> {
  store: MarkStore
  marker: Marker

  /** The option `pins`, by each peer's name in the store. It overrules a stored pin. */
  configured: ReadonlyMap<string, readonly string[]>

  /** The option `rollbacks`. */
  setAside: ReadonlySet<string>
}

/** The ML-DSA keys that peers must prove. A peer that is not in the option `pins` is held to the first key that it proved. */
export class PeerPins {
  readonly #init: PeerPinsInit
  readonly #claims = new Map<string, Claim>()
  /** The connections whose key was not pinned for lack of room. */
  readonly #turnedAway = new WeakSet<Connection>()

  constructor (init: PeerPinsInit) {
    this.#init = init
  }

  isConfigured (peer: PeerId): boolean {
    return this.#init.configured.has(nameOf(peer))
  }

  /** The peer's pins in memory. Call `lookUp` before you trust that there are none. */
  of (peer: PeerId): readonly string[] | undefined {
    return this.#of(nameOf(peer))
  }

  /** Asks the store about one peer. It rejects if that leaves open which key the peer must prove. */
  async lookUp (peer: PeerId, signal = new AbortController().signal): Promise<void> {
    const { store, configured, setAside } = this.#init
    const name = nameOf(peer)

    if (configured.has(name) || setAside.has(name)) {
      return
    }

    try {
      await Promise.all([this.#of(name) ?? store.checkReadable(signal), store.loadPin(name, signal)])
    } catch (err) {
      if (this.#of(name)?.[0] == null) {
        throw err
      }
    }

    if (this.#of(name)?.length === 0) {
      throw new Error('its stored pin is damaged or lost: give it one in pins, or call clearKnownPeer')
    }
  }

  /** Claims a first key when its connection is admitted. The claim is dropped if the connection closes before it opens. */
  claim (peer: PeerId, fingerprint: string, transport: MessageStream | undefined): void {
    const name = nameOf(peer)
    const claim = { fingerprint }

    if (this.#of(name) == null && transport?.status === 'open') {
      this.#claims.set(name, claim)
      transport.addEventListener('close', () => this.#claims.get(name) === claim && this.#claims.delete(name), { once: true })
    }
  }

  /** Pins the key of a connection that has opened, unless the peer has another. Call it after `lookUp`, and after marking the peer. */
  add (connection: Connection, fingerprint: string): void {
    const name = nameOf(connection.remotePeer)

    if (this.#isNews(name, fingerprint)) {
      this.#claims.set(name, { fingerprint, connection })
      void this.storeClaim(name)
    }
  }

  /** As `add`, for a connection that did not wait for `lookUp`. */
  addAfterLookUp (connection: Connection, fingerprint: string): void {
    withDeadline(READ_WAIT_MS, async signal => this.lookUp(connection.remotePeer, signal)).then(() => { this.add(connection, fingerprint) }, () => {})
  }

  /**
   * Tries again to pin a key that found no room, now that the program has dialed the peer. Other open connections are ignored,
   * since they could bring back a pin that was cleared.
   */
  onReuse (connection: Connection, fingerprint: string): void {
    if (this.#turnedAway.delete(connection)) {
      this.addAfterLookUp(connection, fingerprint)
    }
  }

  /** Stores the claim of an open connection, once the peer's mark has been placed. */
  async storeClaim (name: string): Promise<void> {
    const { store, marker } = this.#init
    const claim = this.#claims.get(name)

    if (claim?.connection == null || marker.arrivals.has(name)) {
      return
    }

    // Another node on the store may have pinned the peer since this one admitted it.
    await briefly(async signal => store.loadPin(name, signal))

    // The claim was cleared or replaced, or a newer mark is waiting and will call this again.
    if (this.#claims.get(name) !== claim || marker.arrivals.has(name)) {
      return
    }

    if (this.#isNews(name, claim.fingerprint) && this.#of(name) != null) {
      this.#putIfRoom(name, claim.fingerprint, claim.connection)
    }

    this.#claims.delete(name)
  }

  dropClaim (name: string): void {
    this.#claims.delete(name)
  }

  /** Whether the peer may prove this key, and the store doesn't have it. */
  #isNews (name: string, fingerprint: string): boolean {
    return this.#of(name)?.includes(fingerprint) !== false && this.#init.store.pins.get(name)?.includes(fingerprint) !== true
  }

  /**
   * Only a marked peer gets a new pin. The pin stays if the mark is evicted, since a flood must not unpin a peer. So pins need
   * their own limit. A peer that only dialed in is pinned while there are fewer than `maxKnownPeers` pins. A peer that we dialed
   * is pinned while there are fewer than twice as many.
   */
  #putIfRoom (name: string, fingerprint: string, connection: Connection): void {
    const { store: { marks, pins, quota }, limit, warn, onUnsaved } = this.#init
    const isDialed = connection.direction === 'outbound' || quota.get(name)?.dialed === true
    const isFull = pins.names.size >= (isDialed ? 2 * limit : limit)

    if (pins.names.has(name) || (marks.names.has(name) && !isFull)) {
      pins.put(name, fingerprint)

      return
    }

    this.#turnedAway.add(connection)

    if (marks.names.has(name)) {
      onUnsaved(1, `${pins.names.size} peers are pinned`)
      warn(`${pins.names.size} peers are pinned, so some others go unpinned: raise maxKnownPeers`, 'pin limit')
    }
  }

  #of (name: string): readonly string[] | undefined {
    const { store, configured, setAside } = this.#init

    if (configured.has(name) || setAside.has(name) || store.rollbacks.names.has(name)) {
      return configured.get(name)
    }

    const claim = this.#claims.get(name)

    return store.pins.get(name) ?? (claim && [claim.fingerprint])
  }
}
