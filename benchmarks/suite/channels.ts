import { THOROUGH, againstBest, timeWorkload } from '../measure/contest.ts'
import { QUICK } from '../measure/rounds.ts'
import { asNodeStream, asWebStreams, channelLink, tlsLink } from '../measure/socket-links.ts'
import { BULK, BUSY_GOSSIP, PING_PONG } from '../measure/workloads.ts'
import type { Cell, Findings, RunOptions } from '../report/result.ts'

const RIVAL = '`node:tls`'

/** A channel against node:tls. The connections stay open until the process ends. */
export async function channels ({ quick }: RunOptions): Promise<Findings> {
  const links = [
    await channelLink('AESGCM', asWebStreams),
    await channelLink('AESGCM', asNodeStream),
    tlsLink(),
    await channelLink('ChaChaPoly', asNodeStream)
  ]
  const rows: Cell[][] = []

  for (const workload of [BUSY_GOSSIP, BULK, PING_PONG]) {
    const [web, channel, tls, chaCha] = await timeWorkload(workload, links, quick ? QUICK : THOROUGH)

    rows.push([
      workload.name,
      workload.rate(tls),
      workload.rate(channel),
      againstBest(workload.name, [RIVAL], [tls, channel]),
      againstBest(`${workload.name}, through Web streams`, [RIVAL], [tls, web]),
      againstBest(`${workload.name}, with ChaChaPoly`, [RIVAL], [tls, chaCha])
    ])
  }

  return { tables: [{ columns: ['Workload', RIVAL, 'Channel', 'Times as fast', 'Through Web streams', 'With ChaChaPoly'], rows }] }
}
