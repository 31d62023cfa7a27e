import { SETTING_NAMES, isComparison } from './result.ts'
import type { Cell, Result, Table } from './result.ts'
import type { Figure, Unit } from '../measure/figure.ts'

/** One benchmark's tables, in Markdown that is padded to read well in a terminal too. */
export function formatResults (results: Result[]): string {
  return results.flatMap(({ setting, skipped, tables }) => [
    ...results.length > 1 ? [`**${SETTING_NAMES[setting]}**`] : [],
    ...skipped == null ? [] : [`Skipped: ${skipped}.`],
    ...tables.map(formatTable)
  ]).join('\n\n')
}

/** Every comparison that another implementation wins, and whatever was skipped. */
export function formatLosses (results: Result[]): string {
  const lines = results.flatMap(({ benchmark, setting, skipped, tables }) => [
    ...skipped == null ? [] : [`- Not measured: \`${benchmark}\`, since ${skipped}.`],
    ...tables.flatMap(({ rows }) => rows.flat()).filter(isComparison)
      .filter(({ ratio, sense }) => sense === 'as fast' ? ratio.median < 1 : ratio.median > 1)
      .map(({ what, against, ratio, sense }) => `- Behind in \`${benchmark}\` (${SETTING_NAMES[setting]}): ${what}, ${formatRatio(ratio.median)} times ${sense} as ${against}.`)
  ])

  return lines.length === 0 ? 'No comparison is lost.' : lines.join('\n')
}

/** The providers that each setting chose. */
export function formatProviders (results: Result[]): string {
  const settings = [...new Map(results.map(result => [result.setting, result.providers]))]

  return formatTable({
    columns: ['Provider of', ...settings.map(([setting]) => SETTING_NAMES[setting])],
    rows: Object.keys(results[0].providers).map(primitive => [primitive, ...settings.map(([, providers]) => providers[primitive])])
  })
}

export function formatTable ({ columns, rows }: Table): string {
  const cells = [columns, ...rows.map(row => row.map(formatCell))]
  const widths = columns.map((_, i) => Math.max(3, ...cells.map(row => row[i].length)))
  const [head, ...body] = cells.map(row => row.map((cell, i) => cell.padEnd(widths[i])))

  return [head, widths.map(width => '-'.repeat(width)), ...body].map(row => `| ${row.join(' | ')} |`).join('\n')
}

/** Three significant digits. */
function formatNumber (value: number): string {
  return value.toLocaleString('en-US', { minimumSignificantDigits: 3, maximumSignificantDigits: 3 })
}

export function formatSize (bytes: number): string {
  const [unit, size] = ([['MiB', 2 ** 20], ['KiB', 2 ** 10]] as const).find(([, size]) => bytes % size === 0) ?? ['B', 1]

  return `${(bytes / size).toLocaleString('en-US')} ${unit}`
}

function formatRatio (value: number): string {
  // Near 1, two decimals would show a narrow loss as a tie.
  return value.toFixed(Math.abs(value - 1) < 0.005 ? 3 : 2)
}

function formatCell (cell: Cell): string {
  return typeof cell === 'string' ? cell : formatFigure(isComparison(cell) ? cell.ratio : cell)
}

function formatFigure ({ unit, median, spread: [low, high] }: Figure): string {
  if (unit === 'times') {
    return `${formatRatio(median)} (${low.toFixed(2)}–${high.toFixed(2)})`
  }

  const half = (high - low) / 2

  // A difference can be near zero, where a percentage says nothing.
  return `${formatAmount(median, unit)} ±${half < Math.abs(median) ? `${Math.round(100 * half / Math.abs(median))}%` : formatAmount(half, unit)}`
}

function formatAmount (value: number, unit: Exclude<Unit, 'times'>): string {
  return {
    ms: Math.abs(value) < 0.9995 ? `${formatNumber(value * 1000)} µs` : `${formatNumber(value)} ms`,
    bytes: `${formatNumber(value / 1000)} kB`,
    'per second': `${formatNumber(value)}/s`,
    'MB/s': `${formatNumber(value)} MB/s`
  }[unit]
}
