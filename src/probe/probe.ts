// The way in to this folder. It imports no optional package before it has checked that the package is there.
import { reasonOf } from '../errors.ts'
import { loadTransport } from './dial.ts'
import { createIdentities, createRelayKeys } from './identity.ts'
import { Pacer } from './pacer.ts'
import { requirePackages } from './packages.ts'
import { judge } from './result.ts'
import { worstOf } from './worst.ts'
import type { Address, TransportName } from './address.ts'
import type { LastingIdentity } from './identity.ts'
import type { Demands } from './objections.ts'
import type { ProbeResult } from './result.ts'

export interface ProbeOptions extends Demands {
  /** How long each connection may take. */
  milliseconds: number

  /** Called once the addresses and the packages are in order, before any dial. */
  loadIdentity(): Promise<LastingIdentity | undefined>
  onProgress(done: number): void
}

/** An address as the user gave it. */
export interface GivenAddress {
  text: string

  /** Names it in a message. */
  label(): string
}

const MAX_PEERS_AT_ONCE = 100
const PACKAGES: Record<TransportName, string> = { tcp: '@libp2p/tcp', websockets: 'ws' }

/** Gives a result for each address, in order. It rejects, before any dial, for a wrong address or a missing package. */
export async function probe (given: GivenAddress[], options: ProbeOptions): Promise<ProbeResult[]> {
  const { protocols, strict, milliseconds, loadIdentity, onProgress } = options
  const addresses = await parseAll(given)

  await loadPackages(addresses)

  const { examine } = await import('./examine.ts')
  const { loadHandshakers } = await import('./handshakers.ts')
  const identities = await createIdentities(await loadIdentity())
  const handshakers = await loadHandshakers(identities.strong)
  const init = { identities, relayKeys: createRelayKeys(), handshakers, pacer: new Pacer(addresses), protocols, strict, milliseconds }

  // A listener is asked once, however many of the addresses lead to it.
  const queue = Map.groupBy(addresses.keys(), index => String((addresses[index].endpoint ?? addresses[index].circuit)?.multiaddr ?? index)).values()
  const results: ProbeResult[] = []
  let done = 0

  onProgress(done)

  await Promise.all(Array.from({ length: MAX_PEERS_AT_ONCE }, async () => {
    for (const indexes of queue) {
      const listeners = await examine(addresses[indexes[0]], init)

      for (const index of indexes) {
        results[index] = worstOf(listeners.map(({ ip, findings }) => ({ ip, result: judge(given[index].text, addresses[index].peerId, findings, options) })))
      }

      onProgress(done += indexes.length)
    }
  }))

  return results
}

async function parseAll (given: GivenAddress[]): Promise<Address[]> {
  requirePackages(['@multiformats/multiaddr'])

  const { parseAddress } = await import('./address.ts')

  return given.map(({ text, label }) => {
    try {
      return parseAddress(text)
    } catch (cause) {
      throw new Error(`${label()} ${reasonOf(cause)}`, { cause })
    }
  })
}

/** A package that doesn't load is no fault of a peer's, so it must show before the first dial. */
async function loadPackages (addresses: Address[]): Promise<void> {
  const transports = [...new Set(addresses.flatMap(({ endpoint, circuit }) => (endpoint ?? circuit?.relay)?.transport ?? []))]
  const isRelayed = addresses.some(({ circuit }) => circuit != null)

  requirePackages(['@libp2p/multistream-select', ...transports.map(name => PACKAGES[name]), '@libp2p/utils', ...isRelayed ? ['@libp2p/yamux'] : []])

  await Promise.all([...transports.map(loadTransport), isRelayed ? import('./relayed-route.ts') : undefined])
}
