import type { Address } from './address.ts'
import type { Multiaddr } from '@multiformats/multiaddr'

// By default js-libp2p takes 5 connections a second from one host. This leaves room for jitter.
const MAX_CONNECTIONS = 4
const WINDOW_MS = 1100

/** A host with more ports than this in the list is taken for many nodes, each with a limit of its own. */
const MAX_PORTS_OF_A_NODE = 8
const POLL_MS = 25

/** Keeps the connections to each node under its rate limit, however many of the addresses lead to it. */
export class Pacer {
  /** For each endpoint and circuit, the names under which its connections count. */
  readonly #nodes = new Map<string, Set<string>>()

  /** For each such name, when its latest connections started. */
  readonly #starts = new Map<string, number[]>()

  constructor (addresses: Address[]) {
    const ports = new Map<string, Set<string>>()
    const direct = addresses.map(address => address.circuit == null ? address : { endpoint: address.circuit.relay, peerId: address.circuit.relayId })

    for (const { multiaddr, peerId } of addresses.flatMap(({ circuit }) => circuit ?? [])) {
      this.#nodes.set(multiaddr.toString(), new Set([peerId.toString()]))
    }

    for (const { host, port } of direct.flatMap(({ endpoint }) => endpoint ?? [])) {
      ports.set(host, (ports.get(host) ?? new Set<string>()).add(port))
    }

    for (const { endpoint, peerId } of direct) {
      if (endpoint != null) {
        const { host, port, multiaddr } = endpoint
        const place = Number(ports.get(host)?.size) > MAX_PORTS_OF_A_NODE ? `${host} ${port}` : host
        const names = this.#nodes.get(multiaddr.toString()) ?? new Set([place])

        this.#nodes.set(multiaddr.toString(), names.add(peerId?.toString() ?? place))
      }
    }
  }

  /** Waits until a connection may start. Call the result if it never opened, since no node has then counted it. */
  async turn (multiaddr: Multiaddr): Promise<() => void> {
    const names = [...this.#nodes.get(multiaddr.toString()) ?? []]

    while (names.some(name => this.#recent(name).length >= MAX_CONNECTIONS)) {
      await sleep(POLL_MS)
    }

    const now = performance.now()
    names.forEach(name => this.#starts.set(name, [...this.#recent(name), now]))

    return () => { names.forEach(name => this.#starts.set(name, this.#recent(name).filter(start => start !== now))) }
  }

  #recent (name: string): number[] {
    return this.#starts.get(name)?.filter(start => performance.now() - start < WINDOW_MS) ?? []
  }
}

/** Waits until a rate limit has lapsed. The time varies, so that those who were turned away together don't come back together. */
export async function waitToRetry (): Promise<void> {
  await sleep(WINDOW_MS * (1 + Math.random()))
}

async function sleep (milliseconds: number): Promise<void> {
  await new Promise(resolve => setTimeout(resolve, milliseconds))
}
