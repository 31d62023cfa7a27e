// The same workloads between whole nodes, by each route.
import { BRIEF, THOROUGH, contest } from '../measure/contest.ts'
import { QUICK } from '../measure/rounds.ts'
import { overRelay, overTcp, overWebSocket, toAnotherProcess } from '../measure/routes.ts'
import { CONTENDERS } from '../measure/setups.ts'
import { COMMON, ODD_SIZES } from '../measure/workloads.ts'
import type { Schedule } from '../measure/rounds.ts'
import type { Route } from '../measure/routes.ts'
import type { Workload } from '../measure/workloads.ts'
import type { Run } from '../report/result.ts'

export const nodes = benchmark(overTcp, COMMON, THOROUGH)
export const oddSizes = benchmark(overTcp, ODD_SIZES)
export const webSocket = benchmark(overWebSocket)
export const relay = benchmark(overRelay)
export const processes = benchmark(toAnotherProcess)

function benchmark (route: Route, workloads: Workload[] = [...COMMON, ...ODD_SIZES], schedule: Schedule = BRIEF): Run {
  return async ({ quick }) => contest(workloads, CONTENDERS, route, quick ? QUICK : schedule)
}
