// The way in to this folder. It imports no optional package before it has checked that the package is there.
import { reasonOf } from '../errors.ts'
import { loadTransport } from './dial.ts'
import { Pacer } from './pacer.ts'
import { requirePackages } from './packages.ts'
import { KNOWN_PROTOCOLS } from './protocols.ts'
import { judge } from './result.ts'
import type { Address, Endpoint } from './address.ts'
import type { ProbeResult } from './result.ts'
import type { Findings } from './survey.ts'

export interface ProbeOptions {
  /** Ids to ask for besides the known ones. */
  protocols: string[]

  /** How long each connection may take. */
  milliseconds: number
  onProgress(done: number): void
}

/** An address as the user gave it. */
export interface GivenAddress {
  text: string

  /** Names it in a message. */
  label: string
}

const MAX_PEERS_AT_ONCE = 100

/** Gives a result for each address, in order. It rejects, before any dial, for a wrong address or a missing package. */
export async function probe (given: GivenAddress[], { protocols, milliseconds, onProgress }: ProbeOptions): Promise<ProbeResult[]> {
  const addresses = await parseAll(given)
  const transports = new Set(addresses.flatMap(({ endpoint }) => endpoint?.transport ?? []))

  requirePackages(['@libp2p/multistream-select', ...[...transports].map(name => `@libp2p/${name}`)])

  const { Survey } = await import('./survey.ts')
  const { loadHandshakers } = await import('./handshakers.ts')
  const dials = Object.fromEntries(await Promise.all([...transports].map(async name => [name, await loadTransport(name)] as const)))
  const others = [...new Set(protocols)].filter(protocol => !KNOWN_PROTOCOLS.includes(protocol))
  const { handshakers, tlsLimit } = await loadHandshakers(others)
  const pacer = new Pacer(addresses)

  const survey = async (endpoint: Endpoint): Promise<Findings> =>
    new Survey({ endpoint, dial: dials[endpoint.transport], pacer, handshakers, tlsLimit, others, milliseconds }).run()

  // A listener is asked once, however many of the addresses lead to it.
  const queue = Map.groupBy(addresses.keys(), index => String(addresses[index].endpoint?.multiaddr ?? index)).values()
  const results: ProbeResult[] = []
  let done = 0

  await Promise.all(Array.from({ length: MAX_PEERS_AT_ONCE }, async () => {
    for (const indexes of queue) {
      const address = addresses[indexes[0]]
      const findings = address.endpoint == null ? notDialed(address) : await survey(address.endpoint)

      for (const index of indexes) {
        results[index] = judge(given[index].text, addresses[index].peerId, findings)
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
      throw new Error(`${label} ${reasonOf(cause)}`, { cause })
    }
  })
}

function notDialed ({ multiaddr }: Address): Findings {
  const names = multiaddr.getComponents().map(({ name }) => name)
  let reason = 'probe takes a host and a TCP port, alone or with /ws or /wss'

  if (names.includes('p2p-circuit')) {
    reason = 'it goes through a relay, and probe takes only direct addresses'
  } else if (names.includes('dnsaddr')) {
    reason = '/dnsaddr stands for other addresses, and probe dials only those that it is given'
  }

  return { accepted: [], declined: [], hungUpOn: [], handshakes: [], failures: [], interruption: `not dialed: ${reason}` }
}
