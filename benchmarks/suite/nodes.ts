import { THOROUGH, contest } from '../measure/contest.ts'
import { CONTENDERS, linkPair, withNodes } from '../measure/nodes.ts'
import { QUICK } from '../measure/rounds.ts'
import { COMMON } from '../measure/workloads.ts'
import type { Findings, RunOptions } from '../report/result.ts'

/** The common workloads between whole nodes, on loopback TCP and yamux. */
export async function nodes ({ quick }: RunOptions): Promise<Findings> {
  return withNodes(CONTENDERS, async (pairs) => {
    const contenders = await Promise.all(pairs.map(async pair => ({ name: pair.setup.name, subject: await linkPair(pair) })))

    return { tables: [await contest(COMMON, contenders, quick ? QUICK : THOROUGH)] }
  })
}
