import type { Outcome, Section } from './section.ts'

/**
 * A Markdown table that is also readable in a terminal, then each reason for a failure or a skip
 */
export function formatSection ({ title, corner }: Section, outcomes: Outcome[]): string {
  const columns = distinct(outcomes.map(({ column }) => column))
  const body = distinct(outcomes.map(({ row }) => row)).map(row => [
    row,
    ...columns.map(column => formatCell(outcomes.filter(outcome => outcome.row === row && outcome.column === column)))
  ])
  const reasons = distinct(outcomes.filter(({ status }) => status !== 'passed').map(({ row, column, status, reason }) => {
    return status === 'failed' ? `- FAILED ${row}, ${column}: ${reason}` : `- skipped: ${reason}`
  }))

  return [`### ${title}`, formatTable([corner, ...columns], body), reasons.join('\n')]
    .filter(part => part !== '')
    .map(part => `${part}\n\n`)
    .join('')
}

export function formatTotals (outcomes: Outcome[]): string {
  return `${count(outcomes, 'passed')} passed, ${count(outcomes, 'failed')} failed, ${count(outcomes, 'skipped')} skipped\n`
}

export function count (outcomes: Outcome[], status: Outcome['status']): number {
  return outcomes.filter(outcome => outcome.status === status).length
}

function formatCell (outcomes: Outcome[]): string {
  if (outcomes.length === 0) {
    return ''
  }

  if (count(outcomes, 'skipped') === outcomes.length) {
    return 'skipped'
  }

  const score = `${count(outcomes, 'passed')}/${outcomes.length}`

  if (count(outcomes, 'failed') > 0) {
    return `${score} FAILED`
  }

  return outcomes[0].detail == null ? score : `${score}: ${outcomes[0].detail}`
}

function formatTable (head: string[], body: string[][]): string {
  const widths = head.map((_, column) => Math.max(...[head, ...body].map(row => row[column].length)))

  return [head, widths.map(width => '-'.repeat(width)), ...body]
    .map(row => `| ${row.map((cell, column) => cell.padEnd(widths[column])).join(' | ')} |`)
    .join('\n')
}

function distinct (values: string[]): string[] {
  return [...new Set(values)]
}
