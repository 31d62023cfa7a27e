import { THOROUGH, timeWorkload } from '../measure/contest.ts'
import { ratio } from '../measure/figure.ts'
import { QUICK } from '../measure/rounds.ts'
import { overTcp } from '../measure/routes.ts'
import { OURS } from '../measure/setups.ts'
import { BULK, BUSY_GOSSIP, REQUESTS } from '../measure/workloads.ts'
import type { Schedule } from '../measure/rounds.ts'
import type { Cell, Findings, RunOptions } from '../report/result.ts'

// The cost is small, so it takes many rounds to see.
const SCHEDULE: Schedule = { ...THOROUGH, rounds: 30 }

/** A node counts its application's bytes only if it has a policy or metrics to report them. */
export async function counting ({ quick }: RunOptions): Promise<Findings> {
  const links = [await overTcp(OURS), await overTcp({ ...OURS, policy: { require: 'always' } })]
  const rows: Cell[][] = []

  for (const workload of [BUSY_GOSSIP, REQUESTS, BULK]) {
    const [plain, counted] = await timeWorkload(workload, links, quick ? QUICK : SCHEDULE)

    rows.push([workload.name, workload.rate(plain), ratio(counted, plain)])
  }

  return { tables: [{ columns: ['Workload', 'Without counting', 'Times as long with it'], rows }] }
}
