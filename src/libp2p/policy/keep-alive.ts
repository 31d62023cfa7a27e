// libp2p redials a peer that has a keep-alive tag for about half a minute, and then deletes the tag.
// If it was our own policy that refused those dials, the program still wants the peer.
import { KEEP_ALIVE } from '@libp2p/interface'
import type { Libp2pEvents, Logger, Peer, PeerId, PeerStore, Tag, TagOptions, TypedEventTarget } from '@libp2p/interface'

/** Only `events` is sure to be there, since a program may build the policy's components by hand. */
export interface KeepAliveComponents {
  events: TypedEventTarget<Libp2pEvents>
  peerStore?: PeerStore
  connectionManager?: { openConnection(peerId: PeerId): Promise<unknown> }
}

/** The peer store gives out the time at which a tag ends, though its type leaves that out. */
type StoredTag = Tag & { expiry?: bigint }

interface Refused {
  peerId: PeerId

  /** The peer's keep-alive tags before its latest change in the peer store. */
  tags: Array<[string, StoredTag]>
  changedAt: number
}

/** libp2p reports a failed reconnection right after it deletes the tags. If they changed earlier than this, the program changed them. */
const JUST_NOW_MS = 250

/** Keeps the keep-alive tags of the peers that the policy refused to dial, and dials them once it would let them in. */
export class KeepAlive {
  readonly #components: KeepAliveComponents
  readonly #log: Logger
  readonly #refused = new Map<string, Refused>()

  constructor (components: KeepAliveComponents, log: Logger) {
    this.#components = components
    this.#log = log

    components.events.addEventListener('peer:connect', ({ detail }) => { this.#refused.delete(String(detail)) })
    components.events.addEventListener('peer:update', ({ detail: { peer, previous } }) => {
      const refused = this.#refused.get(String(peer.id))

      if (refused != null) {
        refused.tags = keepAliveTags(previous)
        refused.changedAt = Date.now()
      }
    })
    components.events.addEventListener('peer:reconnect-failure', ({ detail }) => {
      this.#restoreTags(detail).catch(err => { log.error('could not keep the tags of %p: %e', detail, err) })
    })
  }

  onRefusedDial (peerId: PeerId): void {
    const id = String(peerId)

    this.#refused.set(id, { peerId, tags: [], changedAt: 0 })
    void this.#isKeptAlive(peerId).then(isKeptAlive => isKeptAlive || this.#refused.delete(id))
  }

  /** Dials `peerId` again, or every refused peer if none is given. It skips peers that have no keep-alive tag. */
  redial (peerId?: PeerId): void {
    for (const refused of this.#refused.values()) {
      if (peerId == null || refused.peerId.equals(peerId)) {
        this.#dial(refused.peerId).catch(err => { this.#log('could not dial %p again: %e', refused.peerId, err) })
      }
    }
  }

  async #dial (peerId: PeerId): Promise<void> {
    if (await this.#isKeptAlive(peerId)) {
      await this.#components.connectionManager?.openConnection(peerId)
    }
  }

  async #isKeptAlive (peerId: PeerId): Promise<boolean> {
    return keepAliveTags(await this.#components.peerStore?.get(peerId).catch(() => undefined)).length > 0
  }

  async #restoreTags (peerId: PeerId): Promise<void> {
    const refused = this.#refused.get(String(peerId))
    const tags: Record<string, TagOptions> = {}

    if (refused == null || refused.tags.length === 0 || Date.now() - refused.changedAt > JUST_NOW_MS) {
      return
    }

    for (const [name, { value, expiry }] of refused.tags) {
      tags[name] = { value, ttl: expiry == null ? undefined : Math.max(1, Number(expiry) - Date.now()) }
    }

    await this.#components.peerStore?.merge(peerId, { tags })
  }
}

function keepAliveTags (peer: Peer | undefined): Array<[string, StoredTag]> {
  return [...peer?.tags ?? []].filter(([name]) => name.startsWith(KEEP_ALIVE))
}
