import { RTCPeerConnection } from 'node-datachannel/polyfill'
import { removeDialRaces } from '../../test/fixtures/webrtc-races.ts'
import { NO_FLEET, importFleet } from '../measure/fleet.ts'
import { tunnelContest } from '../measure/tunnel-contest.ts'
import { NATIVE, SETUPS, TUNNEL, WEBRTC, WEBRTC_DIRECT, startNode } from '../measure/tunnel-nodes.ts'
import { UDP_LOOPBACK, startDirectRoute, startRelay, startRoute, withDelays } from '../measure/tunnel-routes.ts'
import type { Setup } from '../measure/setups.ts'
import type { Route } from '../measure/tunnel-contest.ts'
import type { Stack } from '../measure/tunnel-nodes.ts'
import type { Findings, RunOptions } from '../report/result.ts'
import type { Transport } from '@libp2p/interface'

/** QUIC is tunnelled only if the dialer would refuse it otherwise. */
const QUIC_DIALERS: Setup[] = [NATIVE, { ...TUNNEL, policy: { require: 'always' } }]

/** The tunnel against the native connection, between nodes on Node. */
export async function tunnel ({ quick }: RunOptions): Promise<Findings> {
  removeDialRaces(RTCPeerConnection)

  const fleet = await importFleet<{ quic(init: { ipv6: boolean }): () => Transport }>('benchmark-quic.ts')
  const routes: Array<[Route, Stack, Setup[]]> = [
    [await startRoute('/webrtc', WEBRTC, await startRelay()), WEBRTC, SETUPS],
    [await withDelays(await startDirectRoute('/webrtc-direct'), quick), WEBRTC_DIRECT, SETUPS]
  ]

  if (fleet != null) {
    const stack = { ...WEBRTC_DIRECT, transports: [fleet.quic({ ipv6: false })] }

    routes.push([await withDelays(await startRoute('QUIC', stack, [`${UDP_LOOPBACK}/quic-v1`]), quick), stack, QUIC_DIALERS])
  }

  const withDialers = await Promise.all(routes.map(async ([route, stack, setups]) => ({
    ...route, dialers: await Promise.all(setups.map(async setup => startNode(setup, stack)))
  })))

  return { ...fleet == null && { skipped: `for QUIC, ${NO_FLEET.skipped}` }, tables: await tunnelContest(withDialers, quick) }
}
