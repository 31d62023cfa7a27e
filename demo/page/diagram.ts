import { toString } from 'uint8arrays/to-string'
import { PROTECTION_LABELS } from '../../src/cli/explain/labels.ts'
import { sum } from '../../src/noise/bytes.ts'
import { layOut } from '../../src/noise/layout.ts'
import { senderOf } from '../../src/noise/patterns/pattern.ts'
import { element } from './dom.ts'
import { formatBytes } from './units.ts'
import type { Run } from './handshake-runner.ts'
import type { Protection, Step } from '../../src/noise/layout.ts'
import type { Role, Suite } from 'libp2p-noise-hfs/noise'

const KEY_MEANINGS = { e: 'ephemeral key', s: 'static key', e1: 'KEM key' }
const OTHER_MEANINGS = { dh: 'Diffie-Hellman', kem: 'KEM ciphertext', psk: 'pre-shared key' }

/** Draws a run as a sequence diagram. It is made of lists, so it wraps and can be read aloud. */
export function drawDiagram (suite: Suite, { handshakeHash }: Run): HTMLElement {
  const steps = preMessages(suite)
  let postQuantum = false

  for (const [index, message] of layOut(suite).messages.entries()) {
    const className = postQuantum ? 'message secret' : 'message'
    const tag = message.length - sum(message.fields)
    const rows: HTMLElement[] = []

    for (const token of message.steps) {
      rows.push(row(token.token, meaningOf(token), token.protection, sum(token.fields)))

      // A KEM's ciphertext is sealed before its secret is mixed in, so it can't protect itself.
      if (token.after === 'post-quantum' && !postQuantum) {
        rows.push(element('li', 'threshold', element('span', '', 'Post-quantum secrecy begins')))
        postQuantum = true
      }
    }

    if (tag > 0) {
      rows.push(row('payload', 'empty, with tag', message.protection, tag))
    }

    steps.push(step(className, senderOf(index), [`Message ${index + 1}`, formatBytes(message.length)], rows))
  }

  return element('div', `diagram ${postQuantum ? 'post-quantum' : 'classical'}`,
    element('div', 'parties', element('span', '', 'Initiator'), element('span', '', 'Responder')),
    element('ol', 'steps', ...steps),
    element('div', 'ending',
      element('b', '', postQuantum ? 'Post-quantum transport keys' : 'Classical transport keys'),
      element('span', '', 'Both sides have the hash ', element('code', '', `${toString(handshakeHash.subarray(0, 6), 'hex')}…`))
    )
  )
}

function preMessages ({ pattern }: Suite): HTMLElement[] {
  return (['initiator', 'responder'] as const).filter(role => pattern.preMessages[role].length > 0).map(role => {
    return step('pre-message', role, ['Known in advance', pattern.preMessages[role].join(', ')], [])
  })
}

function step (className: string, sender: Role, [title, detail]: string[], rows: HTMLElement[]): HTMLElement {
  return element('li', `${className} from-${sender}`,
    element('p', 'arrow', element('span', '', title, element('span', 'unseen', ` from the ${sender}: `)), element('b', '', detail)),
    rows.length > 0 ? element('ul', '', ...rows) : undefined
  )
}

function meaningOf (token: Step): string {
  return token.type === 'key' ? `${KEY_MEANINGS[token.key]}${token.parts.length > 1 ? 's' : ''}` : OTHER_MEANINGS[token.type]
}

function row (name: string, meaning: string, protection: Protection, length: number): HTMLElement {
  const [style, label] = length === 0 ? ['mixed', 'mixed in'] : [protection, PROTECTION_LABELS[protection]]

  return element('li', 'row',
    element('span', `token ${style}`, name),
    element('span', 'meaning', meaning),
    element('span', `protection ${style}`, label),
    element('span', 'length', length === 0 ? '' : formatBytes(length))
  )
}
