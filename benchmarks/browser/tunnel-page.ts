// The script of both pages of the benchmark `tunnel`. One listens, and the other dials.
import { describeProviders } from 'libp2p-noise-hfs/crypto'
import { tunnelContest } from '../measure/tunnel-contest.ts'
import { SETUPS, WEBRTC, WEBRTC_DIRECT, startListener, startNode } from '../measure/tunnel-nodes.ts'
import type { Route } from '../measure/tunnel-contest.ts'
import type { Stack } from '../measure/tunnel-nodes.ts'
import type { Result } from '../report/result.ts'
import type { Libp2p } from '@libp2p/interface'

export async function listen (addresses: string[]): Promise<string[]> {
  return Promise.all(SETUPS.map(async setup => startListener(setup, WEBRTC, addresses)))
}

export async function measure (toPage: Route, toNode: Route, quick: boolean): Promise<Pick<Result, 'tables' | 'providers'>> {
  const start = async (stack: Stack): Promise<Libp2p[]> => Promise.all(SETUPS.map(async setup => startNode(setup, stack)))
  const routes = [{ ...toPage, dialers: await start(WEBRTC) }, { ...toNode, dialers: await start(WEBRTC_DIRECT) }]

  return { tables: await tunnelContest(routes, quick), providers: await describeProviders() }
}
