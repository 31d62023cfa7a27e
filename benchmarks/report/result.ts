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
}

/** A ratio of this package to another implementation. */
export interface Comparison {
  what: string
  against: string
  ratio: Figure

  /** With `as fast` more is better, and with `as much` less is. */
  sense: 'as fast' | 'as much'
}

export type Cell = string | Figure | Comparison

export interface Table {
  columns: string[]
  rows: Cell[][]
}

/** What a benchmark returns. */
export interface Findings {
  tables: Table[]

  /** Why it could not run. */
  skipped?: string
}

export type Run = (options: RunOptions) => Promise<Findings>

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

/** The ratios of one benchmark's settings, a column for each. */
export function sideBySide (results: Result[]): Table {
  return {
    columns: ['Times as fast as stock', ...results.map(({ setting }) => SETTING_NAMES[setting])],
    rows: results[0].tables[0].rows.map(([what], row) => [what, ...results.flatMap(({ tables }) => tables[0].rows[row].filter(isComparison))])
  }
}
