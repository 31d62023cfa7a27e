import { formatNumber } from './text.ts'
import type { Chart, Point, Result } from './result.ts'

const WIDTH = 760
const MARGIN = 20
const BAR = 16
const BAR_GAP = 3
const GROUP_GAP = 14
const VALUE_ROOM = 60

// An SVG can't measure its text, so this is a generous width for one character.
const CHARACTER = 7.2

// The chart paints its own background, so it reads well even on a page whose theme is not the system's.
// The series' colours are Okabe and Ito's, which colour-blind readers can tell apart.
const STYLE = `
  svg { font: 13px system-ui, -apple-system, 'Segoe UI', Helvetica, Arial, sans-serif }
  .card { fill: #fff; stroke: #d1d9e0 } text { fill: #1f2328 } .faint { fill: #59636e } .grid { stroke: #e4e8ec } .mark { stroke: #1f2328 }
  .title { font-size: 16px; font-weight: 600 } .value { font-size: 12px; font-weight: 600 }
  .s0 { fill: #3d9bd6 } .s1 { fill: #e69f00 } .s2 { fill: #1fae85 } .s3 { fill: #cc79a7 }
  @media (prefers-color-scheme: dark) {
    .card { fill: #0d1117; stroke: #3d444d } text { fill: #f0f6fc } .faint { fill: #9198a1 } .grid { stroke: #262c36 } .mark { stroke: #f0f6fc }
    .s0 { fill: #2483c0 } .s1 { fill: #c48200 } .s2 { fill: #009e73 } .s3 { fill: #b8608f }
  }
`

/** The charts of a run, with those of one name joined. */
export function chartsOf (results: Result[]): Chart[] {
  const charts = Map.groupBy(results.flatMap(({ chart }) => chart ?? []), ({ name }) => name)

  return [...charts.values()].map(parts => ({ ...parts[0], points: parts.flatMap(({ points }) => points) }))
}

/** Horizontal bars from zero, grouped by category, with a whisker over the quartiles. */
export function drawChart ({ title, axis, points }: Chart): string {
  const groups = Map.groupBy(points, ({ category }) => category)
  const series = [...new Set(points.map(({ series }) => series))]
  const left = MARGIN + VALUE_ROOM + CHARACTER * Math.max(...[...groups.keys()].map(({ length }) => length))
  const ticks = ticksUpTo(Math.max(...points.map(({ value }) => value.spread[1])))
  const x = (value: number): number => round(left + (WIDTH - 2 * MARGIN - left) * Math.max(0, value) / ticks[ticks.length - 1])
  const top = 76
  const bars: string[] = []
  let y = top + GROUP_GAP / 2

  for (const [category, members] of groups) {
    bars.push(text(left - VALUE_ROOM, y + (members.length * (BAR + BAR_GAP) - BAR_GAP) / 2 + 4.5, category, 'text-anchor="end"'))

    for (const point of members) {
      bars.push(...drawBar(point, series.indexOf(point.series), x, y))
      y += BAR + BAR_GAP
    }

    y += GROUP_GAP
  }

  const bottom = y - GROUP_GAP / 2 - BAR_GAP
  const height = bottom + 54

  return [
    `<svg xmlns="http://www.w3.org/2000/svg" width="${WIDTH}" height="${height}" viewBox="0 0 ${WIDTH} ${height}" role="img">`,
    `<title>${escapeXml(title)}</title>`,
    `<style>${STYLE}</style>`,
    `<rect class="card" x="0.5" y="0.5" width="${WIDTH - 1}" height="${height - 1}" rx="8"/>`,
    text(MARGIN, 32, title, 'class="title"'),
    ...drawLegend(series),
    ...ticks.flatMap(tick => [
      `<path class="grid" d="M${x(tick)} ${top}V${bottom}"/>`,
      text(x(tick), bottom + 17, tick.toLocaleString('en-US'), 'class="faint" text-anchor="middle"')
    ]),
    text((left + x(ticks[ticks.length - 1])) / 2, bottom + 38, axis, 'class="faint" text-anchor="middle"'),
    ...bars,
    '</svg>\n'
  ].join('\n')
}

function drawBar ({ value: { median, spread } }: Point, colour: number, x: (value: number) => number, y: number): string[] {
  return [
    `<rect class="s${colour}" x="${x(0)}" y="${y}" width="${round(x(median) - x(0))}" height="${BAR}" rx="2"/>`,
    whisker(x(spread[0]), x(spread[1]), y + BAR / 2),
    text(x(0) - 6, y + 12.5, formatNumber(median), 'class="value" text-anchor="end"')
  ]
}

function drawLegend (series: string[]): string[] {
  const y = 46
  const entries = series.map((name, i): [string, (x: number) => string] =>
    [name, x => `<rect class="s${i}" x="${x}" y="${y + 2}" width="12" height="12" rx="2"/>`])

  entries.push(['quartiles', x => whisker(x, x + 12, y + BAR / 2)])

  let x = MARGIN

  return entries.flatMap(([name, symbol]) => {
    const parts = [symbol(round(x)), text(x + 18, y + 12.5, name)]
    x += 36 + CHARACTER * name.length

    return parts
  })
}

function whisker (from: number, to: number, y: number): string {
  return `<path class="mark" d="M${from} ${y - 3}v6M${from} ${y}H${to}M${to} ${y - 3}v6"/>`
}

/** Round values from zero to just past `greatest`. */
function ticksUpTo (greatest: number): number[] {
  const power = 10 ** Math.floor(Math.log10(greatest / 7))
  const step = power * ([1, 2, 5].find(factor => greatest / (factor * power) <= 7) ?? 10)

  return Array.from({ length: Math.ceil(greatest / step) + 1 }, (_, i) => i * step)
}

function text (x: number, y: number, content: string, attributes?: string): string {
  return `<text x="${round(x)}" y="${round(y)}"${attributes == null ? '' : ` ${attributes}`}>${escapeXml(content)}</text>`
}

function escapeXml (content: string): string {
  return content.replaceAll('&', '&amp;').replaceAll('<', '&lt;')
}

function round (coordinate: number): number {
  return Math.round(coordinate * 10) / 10
}
