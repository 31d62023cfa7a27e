// libp2p redials a peer that has a keep-alive tag for about half a minute, and then deletes the tag.
// If it was our own policy that refused those dials, the program still wants the peer.
import { KEEP_ALIVE } from '@libp2p/interface'
import type { Libp2pEvents, Logger, PeerId, PeerStore, Tag, TagOptions, TypedEventTarget } from '@libp2p/interface'

/** A program may give the policy only the components of its type, which has the events alone. */
export interface KeepAliveComponents {
  events: TypedEventTarget<Libp2pEvents>
  peerStore?: PeerStore
  connectionManager?: { openConnection(peerId: PeerId): Promise<unknown> }
}

/** The peer store gives out the time at which a tag ends, though its type leaves that out. */
type StoredTag = Tag & { expiry?: bigint }

interface Refused {
  peerId: PeerId
  tags: Promise<Array<[string, StoredTag]>>
}

/** Keeps the keep-alive tags of the peers that the policy refused to dial, and dials them once it would let them in. */
export class KeepAlive {
  readonly #components: KeepAliveComponents
  readonly #log: Logger
  readonly #refused = new Map<string, Refused>()

  constructor (components: KeepAliveComponents, log: Logger) {
    this.#components = components
    this.#log = log

    components.events.addEventListener('peer:connect', ({ detail }) => { this.#refused.delete(String(detail)) })
    components.events.addEventListener('peer:reconnect-failure', ({ detail }) => {
      this.#restoreTags(detail).catch(err => { log.error('could not keep the tags of %p: %e', detail, err) })
    })
  }

  onRefusedDial (peerId: PeerId): void {
    const refused = { peerId, tags: this.#tagsOf(peerId) }

    this.#refused.set(String(peerId), refused)
    void refused.tags.then(tags => {
      if (tags.length === 0 && this.#refused.get(String(peerId)) === refused) {
        this.#refused.delete(String(peerId))
      }
    })
  }

  /** Dials `peerId`, or without one every refused peer, if it is still to be kept alive. */
  redial (peerId?: PeerId): void {
    for (const refused of this.#refused.values()) {
      if (peerId == null || refused.peerId.equals(peerId)) {
        this.#dial(refused.peerId).catch(err => { this.#log('could not dial %p again: %e', refused.peerId, err) })
      }
    }
  }

  async #dial (peerId: PeerId): Promise<void> {
    if ((await this.#tagsOf(peerId)).length > 0) {
      await this.#components.connectionManager?.openConnection(peerId)
    }
  }

  async #tagsOf (peerId: PeerId): Promise<Array<[string, StoredTag]>> {
    const peer = await this.#components.peerStore?.get(peerId).catch(() => undefined)

    return [...peer?.tags ?? []].filter(([name]) => name.startsWith(KEEP_ALIVE))
  }

  async #restoreTags (peerId: PeerId): Promise<void> {
    const tags: Record<string, TagOptions> = {}

    for (const [name, { value, expiry }] of await this.#refused.get(String(peerId))?.tags ?? []) {
      tags[name] = { value, ttl: expiry == null ? undefined : Math.max(1, Number(expiry) - Date.now()) }
    }

    if (Object.keys(tags).length > 0) {
      await this.#components.peerStore?.merge(peerId, { tags })
    }
  }
}
