// Watches the RTCPeerConnections that libp2p makes, in a page or on Node.
export class PeerConnections {
  readonly #all = new Set<RTCPeerConnection>()

  /** From now on, notes each one of that class when it learns of its other end. */
  constructor ({ prototype }: { prototype: any }) {
    const all = this.#all
    const { setRemoteDescription } = prototype

    prototype.setRemoteDescription = function (description: unknown) {
      all.add(this)

      return setRemoteDescription.call(this, description)
    }
  }

  /** The states of those that are not closed. */
  async unclosed (): Promise<string[]> {
    return [...this.#all].map(({ connectionState }) => connectionState).filter(state => state !== 'closed')
  }

  /** Where the latest one sends its packets, by its selected candidate pair. */
  async remoteAddress (): Promise<string | undefined> {
    const stats = new Map<string, any>(await [...this.#all].at(-1)?.getStats() as any)
    const all = [...stats.values()]

    // Firefox marks the pair, and the others name it.
    const pair = all.find(({ selected }) => selected === true) ?? stats.get(all.find(({ type }) => type === 'transport')?.selectedCandidatePairId)
    const { address, ip } = stats.get(pair?.remoteCandidateId) ?? {}

    return address ?? ip
  }

  forget (): void {
    this.#all.clear()
  }
}
