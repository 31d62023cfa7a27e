import { readFileSync } from 'node:fs'
import { expect } from 'aegir/chai'
import { figure } from '../measure/figure.ts'
import { parseOptions } from '../options.ts'
import { RESULTS, replaceSection } from '../report/files.ts'
import { judged } from '../report/result.ts'
import { formatShortfalls } from '../report/text.ts'
import { byRelease } from '../suite/releases.ts'
import type { Comparison, Result } from '../report/result.ts'

function comparison (times: number, sense: Comparison['sense'], target?: number): Comparison {
  return { what: 'X', against: 'stock', ratio: figure('times', [times]), sense, target }
}

function shortfalls (cell: Comparison, more: Partial<Result> = {}): string {
  return formatShortfalls([{ benchmark: 'b', setting: 'default', runtime: '', providers: {}, tables: [{ columns: ['c'], rows: [[cell]] }], ...more }])
}

describe('verdicts', () => {
  it('judges by the unrounded median, in the right direction', () => {
    const results = [comparison(2.5, 'as fast', 2.5), comparison(2.499, 'as fast', 2.5), comparison(1.5, 'as much', 1.5), comparison(1.501, 'as much', 1.5)]

    expect(results.map(result => judged(result)[2])).to.deep.equal(['met', 'missed', 'met', 'missed'])
  })

  it('lists a missed target', () => {
    expect(shortfalls(comparison(2, 'as fast', 2.5))).to.equal('- Target missed: X (Default install), 2.00 times as fast as stock. The target is at least 2.5.')
  })

  it('lists a loss, whether or not a target allows it', () => {
    for (const loss of [comparison(0.97, 'as fast', 0.95), comparison(0.97, 'as fast'), comparison(1.2, 'as much', 1.5)]) {
      expect(shortfalls(loss)).to.match(/^- Behind: X/)
    }
  })

  it('lists what was skipped', () => {
    expect(shortfalls(comparison(2, 'as fast'), { skipped: 'cargo is not installed' })).to.equal('- Not measured: `b`, since cargo is not installed.')
  })

  it('lists neither a win nor a loss to ourselves', () => {
    expect(shortfalls(comparison(3, 'as fast', 2.5))).to.match(/^No target is missed/)
    expect(shortfalls({ ...comparison(1.1, 'as much', 1.25), internal: true })).to.match(/^No target is missed/)
  })
})

describe('other releases of Node', () => {
  it('are held to the targets only if they are Node 24', () => {
    const { tables } = byRelease([['22.1.0', 1.5], ['24.1.0', 2]].map(([version, times]) => ({
      benchmark: 'headline',
      setting: 'default',
      runtime: `Node ${version} (OpenSSL 3)`,
      providers: {},
      tables: [{ columns: [], rows: [['X', ...judged(comparison(Number(times), 'as fast', 2.5))]] }]
    })))

    expect(tables[0].columns).to.deep.equal(['Times as fast as stock', 'Node 22.1.0', 'Node 24.1.0'])
    expect(shortfalls(comparison(0, 'as fast'), { tables })).to.equal('- Target missed: X on Node 24.1.0 (Default install), 2.00 times as fast as stock. The target is at least 2.5.')
  })

  it('must exist, and be run', () => {
    expect(() => parseOptions(['--all', '--node', 'no-such-node'])).to.throw('there is no file no-such-node')
    expect(() => parseOptions(['--node', process.execPath])).to.throw('--only releases')
  })
})

describe('RESULTS.md', () => {
  it('is changed only between the markers', () => {
    const page = 'a\n<!-- begin x -->\nold\n<!-- end x -->\nb'

    expect(replaceSection(page, 'x', '$& new')).to.equal('a\n<!-- begin x -->\n\n$& new\n\n<!-- end x -->\nb')
    expect(() => replaceSection(page, 'y', '')).to.throw('<!-- begin y -->')
  })

  it('has a section for every benchmark, and no other', () => {
    const sections = [...readFileSync(RESULTS, 'utf8').matchAll(/<!-- begin (\S+) -->/g)].map(match => match[1])
    const benchmarks = parseOptions(['--all']).benchmarks.map(({ name }) => name)

    expect(sections).to.have.members([...benchmarks, 'browser'])
  })

  it('is written only from whole benchmarks', () => {
    for (const args of [['--all', '--quick'], ['--only', 'handshake']]) {
      expect(() => parseOptions([...args, '--write-docs'])).to.throw('needs whole benchmarks')
    }
  })
})
