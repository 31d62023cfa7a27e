import { JS, RUST, withFlags } from '../peers.ts'
import { pairCheck } from '../section.ts'
import { judgeControl } from '../verdict.ts'
import type { Peer } from '../peers.ts'
import type { Check, Section } from '../section.ts'

/**
 * Runs that must fail, to show that the matrix can. A reason matches one of the judge's sentences.
 */
export function controls (): Section {
  return {
    title: 'Negative controls, which pass by failing for the stated reason',
    corner: 'control',
    checks: [
      ...faulty('the old name `ML-KEM-768` fails at message 2', 'old-name', {
        weDial: /^the dialer exited with 1: .*at message 2: decryption failed/,
        weListen: /^the dialer exited with 1: reading message 2: decrypt error/
      }),
      ...faulty('a false id is caught by the cross-check', 'false-id', {
        weDial: /^the dialer saw peer "\w+", but the listener says it is "\w+"/,
        weListen: /^the listener saw peer "\w+", but the dialer says it is "\w+"/
      }),
      ...faulty('swapped transport keys fail on the greeting', 'swapped-keys', {
        weDial: /^the dialer exited with 1: reading the greeting: .*decryption failed/,
        weListen: /^the dialer exited with 1: reading the greeting: decrypt error/
      }),
      downgrade('extension'),
      downgrade('identity')
    ]
  }
}

function faulty (row: string, fault: string, reasons: { weDial: RegExp, weListen: RegExp }): Check[] {
  const peer = withFlags(RUST, '--fault', fault)

  return [control(row, 'we dial', JS, peer, reasons.weDial), control(row, 'we listen', peer, JS, reasons.weListen)]
}

/**
 * The dialer sees the other's list first, so the listener never gets to refuse
 */
function downgrade (variant: string): Check {
  const peer = withFlags(JS, '--transcript-binding', variant, '--simulate-downgrade')

  return control(`a simulated downgrade is refused, \`${variant}\``, 'we dial', peer, peer, /^the dialer exited with 1: .*downgrade detected: .*lead to \/noise-interop-phantom/)
}

function control (row: string, column: string, dialer: Peer, listener: Peer, reason: RegExp): Check {
  return pairCheck(row, column, dialer, listener, run => judgeControl(run, reason))
}
