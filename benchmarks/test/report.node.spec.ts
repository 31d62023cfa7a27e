import { readFileSync } from 'node:fs'
import { expect } from 'aegir/chai'
import { BENCHMARKS } from '../catalogue.ts'
import { figure } from '../measure/figure.ts'
import { parseOptions } from '../options.ts'
import { PAGES, RESULTS, replaceSection } from '../report/files.ts'
import { formatLosses } from '../report/text.ts'
import type { Comparison } from '../report/result.ts'

function losses (times: number, sense: Comparison['sense'], skipped?: string): string {
  const cell = { what: 'X', against: 'stock', ratio: figure('times', [times]), sense }

  return formatLosses([{ benchmark: 'b', setting: 'default', runtime: '', providers: {}, tables: [{ columns: ['c'], rows: [[cell]] }], skipped }])
}

function sections (file: string): string[] {
  return [...readFileSync(file, 'utf8').matchAll(/<!-- begin (\S+) -->/g)].map(match => match[1])
}

function nodesTable (file: string): string {
  return /<!-- begin nodes -->\n\n((?:\|.*\n)+)/.exec(readFileSync(file, 'utf8'))![1]
}

function planned (...args: string[]): string[] {
  return parseOptions(args).benchmarks.flatMap(({ name, settings }) => settings.map(setting => `${name} ${setting}`))
}

describe('the list of losses', () => {
  it('goes by the unrounded median, in the right direction', () => {
    expect(losses(0.999, 'as fast')).to.equal('- Behind in `b` (Default install): X, 0.999 times as fast as stock.')
    expect(losses(1.2, 'as much')).to.match(/^- Behind/)
    expect([losses(1, 'as fast'), losses(0.5, 'as much')]).to.deep.equal(['No comparison is lost.', 'No comparison is lost.'])
  })

  it('has what was skipped', () => {
    expect(losses(2, 'as fast', 'it is not built')).to.equal('- Not measured: `b`, since it is not built.')
  })
})

describe('options', () => {
  it('runs nodes and channels by default', () => {
    expect(planned()).to.deep.equal(['nodes default', 'channels default'])
  })

  it('uses Chromium only when asked to, or for a record', () => {
    expect(planned('--all').join()).to.not.include('browser')
    expect(planned('--only', 'browser')).to.deep.equal(['browser browser'])

    for (const args of [['--browser'], ['--all', '--browser'], ['--all', '--write-docs']]) {
      expect(planned(...args)).to.include.members(['browser browser', 'handshake browser', 'handshake default'])
    }
  })

  it('records no quick run', () => {
    expect(() => parseOptions(['--quick', '--write-docs'])).to.throw('does not go with --quick')
  })
})

describe('the record', () => {
  it('is changed only between the markers', () => {
    const page = 'a\n<!-- begin x -->\nold\n<!-- end x -->\nb'

    expect(replaceSection(page, 'x', '$& new')).to.equal('a\n<!-- begin x -->\n\n$& new\n\n<!-- end x -->\nb')
    expect(() => replaceSection(page, 'y', '')).to.throw('<!-- begin y -->')
  })

  it('has a section for every benchmark, and no other', () => {
    expect(sections(RESULTS)).to.deep.equal(BENCHMARKS.map(({ name }) => name))
  })

  it('has its tables in the README and the manual', () => {
    for (const [page, shown] of PAGES) {
      expect(sections(page)).to.have.members(shown)
    }
  })

  it('has the same figures for whole nodes on every page', () => {
    for (const page of PAGES.keys()) {
      expect(nodesTable(page), page).to.equal(nodesTable(RESULTS))
    }
  })
})
