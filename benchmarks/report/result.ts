import type { Figure } from '../measure/figure.ts'
import type { CryptoInit } from 'libp2p-noise-hfs'

/** Where a benchmark runs. */
export type Setting = 'native' | 'default' | 'no-addons' | 'browser'

export const SETTING_NAMES: Record<Setting, string> = {
  native: 'Compiled provider',
  default: 'Default install',
  'no-addons': 'node --no-addons',
  browser: 'Chromium'
}

export interface RunOptions {
  setting: Setting

  /** Tiny counts, to see that the benchmark works. */
  quick: boolean

  /** The compiled provider, in its setting. */
  crypto?: CryptoInit

  /** The programs of other releases of Node. */
  otherNodes?: string[]
}

/** A ratio by which this package is judged. */
export interface Comparison {
  what: string
  against: string
  ratio: Figure

  /** With `as fast` more is better, and the target is a least value. With `as much` it is a greatest. */
  sense: 'as fast' | 'as much'
  target?: number

  /** Set where both sides are this package, so that being behind is no shortfall. */
  internal?: boolean
}

export type Cell = string | Figure | Comparison

export interface Table {
  columns: string[]
  rows: Cell[][]
}

export interface Point {
  category: string
  series: string
  value: Figure
}

/** Charts of one name, from a benchmark's several settings, are drawn as one. */
export interface Chart {
  name: string
  title: string
  axis: string
  points: Point[]
}

/** What a benchmark returns. */
export interface Findings {
  tables: Table[]
  chart?: Chart

  /** Why it could not run. */
  skipped?: string
}

/** One benchmark in one setting. */
export interface Result extends Findings {
  benchmark: string
  setting: Setting
  runtime: string
  providers: Record<string, string>
}

export function isComparison (cell: Cell): cell is Comparison {
  return typeof cell !== 'string' && 'ratio' in cell
}

/** The ratios of several runs of one benchmark, a column for each. `change` may adapt a comparison to its column. */
export function sideBySide (results: Result[], names: string[], change = (cell: Comparison, _name: string): Comparison => cell): Table {
  return {
    columns: ['Times as fast as stock', ...names],
    rows: results[0].tables[0].rows.map(([what], row) => [
      what,
      ...results.flatMap(({ tables }, i) => tables[0].rows[row].filter(isComparison).map(cell => change(cell, names[i])))
    ])
  }
}

/** Whether the median is at `bound` or on its good side. */
export function reaches ({ ratio, sense }: Comparison, bound: number): boolean {
  return sense === 'as fast' ? ratio.median >= bound : ratio.median <= bound
}

export function describeTarget ({ sense, target }: Comparison): string {
  return `${sense === 'as fast' ? 'at least' : 'at most'} ${target}`
}

/** The comparison, its target, and whether that is met. */
export function judged (comparison: Comparison): Cell[] {
  const { target } = comparison

  return target == null ? [comparison, 'none', ''] : [comparison, describeTarget(comparison), reaches(comparison, target) ? 'met' : 'missed']
}
