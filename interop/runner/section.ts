import { availableParallelism } from 'node:os'
import { formatRun, runPair } from './pair.ts'
import type { Build, BuildOutcome } from './builds.ts'
import type { Peer } from './peers.ts'
import type { Results } from './results.ts'
import type { Judge, Role } from './verdict.ts'

/** More would only make the time limits depend on the machine's load */
const MAX_PARALLEL_CHECKS = 4

/** The log has them all */
const MAX_SHOWN_PROBLEMS = 4

/**
 * One table of the report
 */
export interface Section {
  title: string

  /** The heading of the first column */
  corner: string
  checks: Check[]
}

/**
 * One thing that can pass or fail. Checks with the same row and column share a cell.
 */
export interface Check {
  row: string
  column: string
  needs: Build[]
  run(results: Results): Promise<Finding>
}

export interface Finding {
  /** Empty for a pass */
  problems: string[]
  log: string

  /** What a pass covered, for its cell */
  detail?: string
}

export interface Outcome {
  row: string
  column: string
  status: 'passed' | 'failed' | 'skipped'

  /** Why it failed or was skipped */
  reason?: string
  detail?: string
}

export function pairCheck (row: string, column: string, dialer: Peer, listener: Peer, judge: Judge): Check {
  return {
    row,
    column,
    needs: [dialer.build, listener.build].filter(build => build != null),
    async run () {
      const run = await runPair(dialer, listener)

      return { problems: judge(run), log: formatRun(run) }
    }
  }
}

export function bothWays (row: string, ours: Peer, other: Peer, judgeAs: (ours: Role, theirs: Role) => Judge): Check[] {
  return [
    pairCheck(row, 'we dial', ours, other, judgeAs('dialer', 'listener')),
    pairCheck(row, 'we listen', other, ours, judgeAs('listener', 'dialer'))
  ]
}

/**
 * Runs the checks whose builds are there, a few at a time, and logs each under `name`
 */
export async function runSection (name: string, { checks }: Section, built: Map<Build, BuildOutcome>, results: Results): Promise<Outcome[]> {
  const outcomes: Outcome[] = []
  const queue = checks.entries()

  async function runCheck (check: Check, index: number): Promise<Omit<Outcome, 'row' | 'column'>> {
    const unbuilt = check.needs.flatMap(build => built.get(build) ?? []).filter(outcome => outcome.status !== 'built')

    if (unbuilt.length > 0) {
      return unbuilt.find(({ status }) => status === 'failed') ?? unbuilt[0]
    }

    const { problems, log, detail } = await check.run(results).catch((err: Error): Finding => ({ problems: [err.message], log: `${err.stack}\n` }))
    const label = `${index + 1} ${check.row} ${check.column}`.replaceAll(/\W+/g, '-').toLowerCase()
    const file = results.write(`${name}/${label}.log`, `${log}\n# verdict\n${problems.join('\n') || 'passed'}\n`)

    return problems.length === 0 ? { status: 'passed', detail } : { status: 'failed', reason: `${summarize(problems)} (${file})` }
  }

  await Promise.all(Array.from({ length: Math.min(availableParallelism(), MAX_PARALLEL_CHECKS) }, async () => {
    for (const [index, check] of queue) {
      outcomes[index] = { row: check.row, column: check.column, ...await runCheck(check, index) }
    }
  }))

  return outcomes
}

function summarize (problems: string[]): string {
  const hidden = problems.length - MAX_SHOWN_PROBLEMS

  return [...problems.slice(0, MAX_SHOWN_PROBLEMS), ...hidden > 0 ? [`and ${hidden} more`] : []].join('; ')
}
