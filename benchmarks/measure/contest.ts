import { ratio } from './figure.ts'
import { QUICK, wallTimes } from './rounds.ts'
import type { Figure } from './figure.ts'
import type { Schedule } from './rounds.ts'
import type { Setup } from './setups.ts'
import type { Workload } from './workloads.ts'
import type { Cell, Comparison, Findings } from '../report/result.ts'

export const AGAINST_BOTH = 'Times as fast as the better of the two'

const BULK_BATCH_MS = 300

/** For the figures that the manual leads with. */
export const THOROUGH: Schedule = { rounds: 10, warmUpMs: 800, batchMs: 150 }

/** For the other routes, of which there are many. */
export const BRIEF: Schedule = { rounds: 6, warmUpMs: 400, batchMs: 80 }

/** A row for each workload, with every setup's rate. The last setup is ours. `start` makes what the workloads run on. */
export async function contest <Subject> (
  workloads: Array<Workload<Subject>>, setups: Setup[], start: (setup: Setup) => Promise<Subject>, schedule: Schedule
): Promise<Findings> {
  const names = setups.map(({ name }) => name)
  const subjects = await Promise.all(setups.map(start))
  const rows: Cell[][] = []

  for (const workload of workloads) {
    const times = await timeWorkload(workload, subjects, schedule)

    rows.push([workload.name, ...times.map(workload.rate), againstBest(workload.name, names, times)])
  }

  return { tables: [{ columns: ['Workload', ...names, names.length > 2 ? AGAINST_BOTH : 'Times as fast'], rows }] }
}

/** The time of one operation on each subject. */
export async function timeWorkload <Subject> (workload: Workload<Subject>, subjects: Subject[], schedule: Schedule): Promise<Figure[]> {
  const batches = await Promise.all(subjects.map(workload.prepare))
  const stretched = workload.bulk === true && schedule !== QUICK

  return wallTimes(batches, stretched ? { ...schedule, batchMs: Math.max(schedule.batchMs, BULK_BATCH_MS) } : schedule)
}

/** Compares the last time with the best of the others. The medians choose that one: choosing in each round would reward noise. */
export function againstBest (what: string, names: string[], times: Figure[]): Comparison {
  const best = times.slice(0, -1).reduce((a, b) => b.median < a.median ? b : a)

  return { what, against: names[times.indexOf(best)], ratio: ratio(best, times[times.length - 1]), sense: 'as fast' }
}
