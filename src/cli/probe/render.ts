import { TLS_PROTOCOL } from '../../probe/protocols.ts'
import { paint, printable } from '../terminal.ts'
import type { ProbeResult } from '../../probe/result.ts'
import type { Style, Terminal } from '../terminal.ts'

type Row = [label: string, text: string]

const VERDICT_WIDTH = 'post-quantum'.length
const LABEL_WIDTH = 'fingerprint'.length

/** An address and a peer id don't fit one line together, so each peer takes several rows. */
export function render (results: ProbeResult[], terminal: Terminal): string {
  const passed = results.filter(({ postQuantum }) => postQuantum).length
  const summary = paint(terminal, passed === results.length ? 'green' : 'red', `${passed} of ${results.length} post-quantum`)

  return [...results.map(result => renderPeer(result, terminal)), summary].join('\n\n')
}

export function renderJson (results: ProbeResult[]): string {
  return JSON.stringify(results.map(({ refusals, untried, ...fields }) => fields), undefined, 2)
}

function renderPeer (result: ProbeResult, terminal: Terminal): string {
  const [verdict, style] = verdictOn(result)

  return [
    `${paint(terminal, style, verdict.padEnd(VERDICT_WIDTH))}  ${printable(result.address)}`,
    ...rowsOf(result).map(([label, text]) => `  ${paint(terminal, 'dim', label.padEnd(LABEL_WIDTH))} ${printable(text)}`)
  ].join('\n')
}

function verdictOn ({ postQuantum, error, unverified }: ProbeResult): [string, Style] {
  if (error != null) {
    return ['FAILED', 'red']
  }

  return postQuantum ? ['post-quantum', 'green'] : [unverified == null ? 'CLASSICAL' : 'UNVERIFIED', 'yellow']
}

function rowsOf (result: ProbeResult): Row[] {
  const { handshake, fingerprint, error, unverified, classical, warnings } = result
  const reason = unverified ?? classical
  const rows = protocolRows(result)

  if (handshake != null) {
    rows.push(...handshakeRows(result))
  }

  if (fingerprint != null) {
    rows.push(['fingerprint', `${fingerprint} (ML-DSA-65)`])
  }

  if (error != null) {
    rows.push(['error', error])
  }

  if (reason != null) {
    rows.push(['reason', reason])
  }

  return [...rows, ...warnings.map((warning): Row => ['warning', warning])]
}

function protocolRows ({ protocols, refused, refusals, untried, keyExchanges }: ProbeResult): Row[] {
  const accepts = protocols
    .filter(id => !untried.includes(id))
    .filter(id => !refusals.includes(id) || Object.hasOwn(keyExchanges, id))
    .map(id => refused.includes(id) ? `${id} (its handshake failed)` : id)

  // Only TLS can be both completed and refused.
  const refuses = refusals.map(id => Object.hasOwn(keyExchanges, id) ? `${id} with classical groups` : id)
  const rows: Row[] = [['accepts', accepts.join(', ')], ['refuses', refuses.join(', ')], ['not tried', untried.join(', ')]]

  return rows.filter(([, text]) => text !== '')
}

function handshakeRows ({ peerId, keyType, handshake, keyExchanges, milliseconds, binding, muxers }: ProbeResult): Row[] {
  const [best, ...lesser] = Object.entries(keyExchanges).map(([id, name]) => `${id} with ${name ?? 'an unverified key exchange'}`)
  const rows: Row[] = [
    ['peer', `${peerId} (${keyType})`],
    ['handshake', `${best} in ${milliseconds} ms, ${binding === true ? 'binding sent' : 'no binding'}`],
    ...lesser.map((text): Row => ['also', text])
  ]

  // In TLS only the dialer offers muxers, so the handshake shows none of the peer's.
  if (handshake !== TLS_PROTOCOL) {
    rows.push(['muxers', muxers.length > 0 ? muxers.join(', ') : 'none offered in the handshake'])
  }

  return rows
}
