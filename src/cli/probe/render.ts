import { paint, printable } from '../terminal.ts'
import type { ProbeResult } from '../../probe/result.ts'
import type { Style, Terminal } from '../terminal.ts'

const VERDICT_WIDTH = 'post-quantum'.length
const LABEL_WIDTH = 'handshake'.length

/** An address and a peer id don't fit one line together, so each peer takes several rows. */
export function render (results: ProbeResult[], terminal: Terminal): string {
  const passed = results.filter(({ postQuantum }) => postQuantum).length
  const summary = paint(terminal, passed === results.length ? 'green' : 'red', `${passed} of ${results.length} post-quantum`)

  return [...results.map(result => renderPeer(result, terminal)), summary].join('\n\n')
}

function renderPeer (result: ProbeResult, terminal: Terminal): string {
  const [verdict, style] = verdictOn(result)

  return [
    `${paint(terminal, style, verdict.padEnd(VERDICT_WIDTH))}  ${printable(result.address)}`,
    ...rowsOf(result).map(([label, text]) => `  ${paint(terminal, 'dim', label.padEnd(LABEL_WIDTH))}   ${printable(text)}`)
  ].join('\n')
}

function verdictOn ({ postQuantum, error, handshake }: ProbeResult): [string, Style] {
  if (error != null) {
    return ['FAILED', 'red']
  }

  // Without a handshake nothing is known of the key exchange: some TLS is post-quantum.
  return postQuantum ? ['post-quantum', 'green'] : [handshake == null ? 'NO HYBRID' : 'CLASSICAL', 'yellow']
}

function rowsOf (result: ProbeResult): Array<[label: string, text: string]> {
  const { peerId, keyType, protocols, refused, handshake, milliseconds, binding, muxers, error, warnings } = result
  const rows: Array<[string, string]> = []

  if (protocols.length > 0) {
    rows.push(['accepts', protocols.map(id => refused.includes(id) ? `${id} (no handshake)` : id).join(', ')])
  }

  if (handshake != null) {
    rows.push(
      ['peer', `${peerId} (${keyType})`],
      ['handshake', `${handshake} in ${milliseconds} ms, ${binding === true ? 'binding sent' : 'no binding'}`],
      ['muxers', muxers.length > 0 ? muxers.join(', ') : 'none offered in the handshake']
    )
  }

  if (error != null) {
    rows.push(['error', error])
  }

  return [...rows, ...warnings.map((warning): [string, string] => ['warning', warning])]
}
