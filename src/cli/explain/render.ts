import { ROLES, peerOf } from '../../noise/patterns/pattern.ts'
import { paint } from '../terminal.ts'
import { PROTECTION_LABELS } from './labels.ts'
import type { Step } from './steps.ts'
import type { WalkedMessage, Walkthrough } from './walkthrough.ts'
import type { Style, Terminal } from '../terminal.ts'

interface Row {
  /** The token, its bytes, the two parties, the key change and the protection. */
  cells: string[]
  styles: Array<Style | undefined>
}

const HEADINGS = ['token', 'bytes', 'initiator', 'responder', 'keys', 'sent']
const WIDTHS = [7, 5, 11, 11, 13, 0]

export function render (walkthrough: Walkthrough, terminal: Terminal): string {
  const { protocol, pattern, fallbackFrom, providers, messages, totals, handshakeHash } = walkthrough
  const heading = (text: string): string => paint(terminal, 'bold', text)

  const sections = messages.map((message, index) => [
    heading(`Message ${index + 1}: ${message.sender} to ${peerOf(message.sender)}`),
    ...rowsOf(message).map(row => renderRow(row, terminal))
  ])

  if (fallbackFrom != null) {
    sections[0][0] += `, in ${fallbackFrom}`
    sections.splice(1, 0, [
      heading('Fallback'),
      "  Both start again and keep the initiator's e. The pattern above begins",
      '  here, and its arrows and tokens count the responder as the first to send.'
    ])
  }

  return [
    [heading(protocol), ...pattern.map(line => `  ${line}`)],
    ...sections,
    [
      heading(`Total: ${totals.bytes} bytes in ${messages.length} message${messages.length === 1 ? '' : 's'}, ${time(totals.milliseconds)}`),
      ...ROLES.map(role => `  The ${role} sends ${totals[role].bytes} bytes and works for ${time(totals[role].milliseconds)}.`)
    ],
    [heading('Handshake hash, the same on both sides'), `  ${handshakeHash}`],
    [heading('Providers'), ...Object.entries(providers).map(([name, provider]) => `  ${name.padEnd(10)}  ${provider}`)]
  ].map(lines => lines.join('\n')).join('\n\n')
}

function rowsOf ({ tokens, payload, bytes, milliseconds }: WalkedMessage): Row[] {
  const row = (name: string, step: Step, mix: string | null): Row => {
    const [sent, style] = name === 'payload' || step.bytes > 0 ? protection(step) : ['']

    return {
      cells: [name, String(step.bytes), step.initiator, step.responder, mix ?? '', sent],
      styles: ['cyan', undefined, undefined, undefined, undefined, style]
    }
  }

  return [
    { cells: HEADINGS, styles: HEADINGS.map(() => 'dim') },
    ...tokens.map(step => row(step.token, step, step.mix)),
    row('payload', payload, null),
    { cells: ['total', String(bytes), time(milliseconds.initiator), time(milliseconds.responder)], styles: ['bold', 'bold'] }
  ]
}

function protection (step: Step): [string, Style] {
  return [PROTECTION_LABELS[step.protection], step.secret ? 'green' : 'yellow']
}

/** Cells are padded before they are painted, since escape codes take no room. */
function renderRow ({ cells, styles }: Row, terminal: Terminal): string {
  const padded = cells.map((cell, column) => {
    const padding = ' '.repeat(Math.max(0, WIDTHS[column] - cell.length))
    const painted = cell === '' ? '' : paint(terminal, styles[column], cell)

    return HEADINGS[column] === 'bytes' ? padding + painted : painted + padding
  })

  return `  ${padded.join('  ')}`.trimEnd()
}

function time (milliseconds: number): string {
  return `${milliseconds.toFixed(2)} ms`
}
