import { withDeadline } from '../../deadline.ts'
import { nameOf } from './mark.ts'
import type { MarkStore } from './mark-store.ts'
import type { Marker } from './marker.ts'
import type { MessageStream, PeerId } from '@libp2p/interface'

/** How long a proof waits for the read that must come before it is pinned. */
const READ_WAIT_MS = 4000

/** A first proof that is not in the store yet. It counts as a pin, so that two keys can't both be the first. */
interface Claim {
  fingerprint: string
  hasOpened: boolean
}

export interface PeerPinsInit {
  store: MarkStore
  marker: Marker

  /** The option `pins`, by each peer's name in the store. It comes before what is stored. */
  configured: ReadonlyMap<string, readonly string[]>

  /** The option `rollbacks`. */
  setAside: ReadonlySet<string>
}

/** The ML-DSA keys that peers must prove: those of the configuration, and else the first that each peer proved. */
export class PeerPins {
  readonly #init: PeerPinsInit
  readonly #claims = new Map<string, Claim>()

  constructor (init: PeerPinsInit) {
    this.#init = init
  }

  isConfigured (peer: PeerId): boolean {
    return this.#init.configured.has(nameOf(peer))
  }

  /** What memory says. Only after `lookUp` can a peer be trusted to have no pin. */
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

  /** Holds the place of a first proof from its admission until its connection opens or fails. */
  claim (peer: PeerId, fingerprint: string, transport: MessageStream | undefined): void {
    const name = nameOf(peer)
    const claim = { fingerprint, hasOpened: false }

    if (this.#of(name) == null && transport?.status === 'open') {
      this.#claims.set(name, claim)
      transport.addEventListener('close', () => this.#claims.get(name) === claim && this.#claims.delete(name), { once: true })
    }
  }

  /** Pins the key of a connection that has opened, unless the peer has another. Call it after `lookUp`, and after marking the peer. */
  add (peer: PeerId, fingerprint: string): void {
    const { store, marker } = this.#init
    const name = nameOf(peer)

    if (this.#of(name)?.includes(fingerprint) === false || store.pins.get(name)?.includes(fingerprint) === true) {
      return
    }

    this.#claims.set(name, { fingerprint, hasOpened: true })

    if (!marker.arrivals.has(name)) {
      this.onMarkPlaced(name)
    }
  }

  /** As `add`, for a connection that did not wait for `lookUp`. */
  addAfterLookUp (peer: PeerId, fingerprint: string): void {
    withDeadline(READ_WAIT_MS, async signal => this.lookUp(peer, signal)).then(() => { this.add(peer, fingerprint) }, () => {})
  }

  /** A pin is stored only if the peer's mark has found room, so that `maxKnownPeers` limits both. It stays if the mark is evicted. */
  onMarkPlaced (name: string): void {
    const { store } = this.#init
    const claim = this.#claims.get(name)

    if (claim?.hasOpened !== true) {
      return
    }

    if (store.marks.names.has(name) && this.#of(name)?.includes(claim.fingerprint) === true) {
      store.pins.put(name, claim.fingerprint)
    }

    this.#claims.delete(name)
  }

  dropClaim (name: string): void {
    this.#claims.delete(name)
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
