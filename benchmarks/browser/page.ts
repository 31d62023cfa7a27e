// The page's script.
import { webSockets } from '@libp2p/websockets'
import { multiaddr } from '@multiformats/multiaddr'
import { createLibp2p } from 'libp2p'
import { describeProviders } from 'libp2p-noise-hfs/crypto'
import { BRIEF, contest } from '../measure/contest.ts'
import { dialLink } from '../measure/links.ts'
import { QUICK } from '../measure/rounds.ts'
import { OURS, STOCK, nodeOptions } from '../measure/setups.ts'
import { COMMON, ODD_SIZES } from '../measure/workloads.ts'
import { handshake } from '../suite/handshake.ts'
import type { Findings, Result } from '../report/result.ts'

export interface PageOptions {
  name: string
  quick: boolean

  /** The address of each setup's listener, by the setup's name. */
  addresses: Record<string, string>
}

export async function measure (options: PageOptions): Promise<Omit<Result, 'runtime'>> {
  const findings = options.name === 'handshake' ? await handshake({ setting: 'browser', quick: options.quick }) : await toNode(options)

  return { benchmark: options.name, setting: 'browser', ...findings, providers: await describeProviders() }
}

async function toNode ({ quick, addresses }: PageOptions): Promise<Findings> {
  return contest([...COMMON, ...ODD_SIZES], [STOCK, OURS], async (setup) => {
    // A browser's node refuses loopback addresses by default.
    const node = await createLibp2p({ ...nodeOptions(setup.dialer), transports: [webSockets()], connectionGater: { denyDialMultiaddr: () => false } })

    return dialLink(node, multiaddr(addresses[setup.name]), setup)
  }, quick ? QUICK : BRIEF)
}
