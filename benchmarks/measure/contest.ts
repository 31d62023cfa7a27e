import { ratio } from './figure.ts'
import { QUICK, wallTimes } from './rounds.ts'
import type { Figure } from './figure.ts'
import type { Schedule } from './rounds.ts'
import type { Workload } from './workloads.ts'
import type { Cell, Comparison, Table } from '../report/result.ts'

export interface Contender<Subject> {
  name: string
  subject: Subject
}

const BULK_BATCH_MS = 300

/** For the figures that the manual leads with. */
export const THOROUGH: Schedule = { rounds: 10, warmUpMs: 800, batchMs: 150 }

/** A row for each workload, with every contender's rate. The last contender is ours, and the others are its rivals. */
export async function contest <Subject> (
  workloads: Array<Workload<Subject>>, contenders: Array<Contender<Subject>>, schedule: Schedule
): Promise<Table> {
  const names = contenders.map(({ name }) => name)
  const rows: Cell[][] = []

  for (const workload of workloads) {
    const times = await timeWorkload(workload, contenders.map(({ subject }) => subject), schedule)

    rows.push([workload.name, ...times.map(workload.rate), againstBest(workload.name, names, times)])
  }

  return { columns: ['Workload', ...names, `Times as fast as ${names.length > 2 ? 'the better of the two' : names[0].toLowerCase()}`], rows }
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
