import { toString } from 'uint8arrays/to-string'
import { element } from './dom.ts'
import { formatBytes } from './units.ts'
import type { Run } from './handshake-runner.ts'
import type { Role, Suite, Token } from 'libp2p-noise-hfs/noise'

type Protection = 'mixed' | 'clear' | 'classical' | 'post-quantum'

const MEANINGS: Record<Token, string> = {
  e: 'ephemeral key',
  s: 'static key',
  e1: 'KEM key',
  ee: 'Diffie-Hellman',
  es: 'Diffie-Hellman',
  se: 'Diffie-Hellman',
  ss: 'Diffie-Hellman',
  psk: 'pre-shared key',
  ekem: 'KEM ciphertext',
  ekem1: 'KEM ciphertext',
  skem: 'KEM ciphertext'
}

const PROTECTIONS: Record<Protection, string> = { mixed: 'mixed in', clear: 'clear', classical: 'encrypted', 'post-quantum': 'encrypted' }

/** Draws a run as a sequence diagram. It is made of lists, so it wraps and can be read aloud. */
export function drawDiagram (suite: Suite, { events, handshakeHash }: Run): HTMLElement {
  const steps = preMessages(suite)
  let rows: HTMLElement[] = []
  let postQuantum = false
  let begins = false
  let startedPostQuantum = false

  const protection = (encrypted: boolean): Protection => {
    if (!encrypted) {
      return 'clear'
    }

    return postQuantum ? 'post-quantum' : 'classical'
  }

  for (const event of events) {
    if (event.type === 'mix') {
      begins = event.postQuantum && !postQuantum
    } else if (event.type === 'token') {
      rows.push(row(event.token, MEANINGS[event.token], event.length === 0 ? 'mixed' : protection(event.encrypted), event.length))

      // A KEM's ciphertext is sealed before its secret is mixed in, so it can't protect itself.
      if (begins) {
        rows.push(element('li', 'threshold', element('span', '', 'Post-quantum secrecy begins')))
        postQuantum = true
        begins = false
      }
    } else {
      const fields = events.reduce((sum, other) => sum + (other.type === 'token' && other.message === event.message ? other.length : 0), 0)

      if (event.length > fields) {
        rows.push(row('payload', 'empty, with tag', protection(event.encrypted), event.length - fields))
      }

      steps.push(step(`message${startedPostQuantum ? ' secret' : ''}`, event.role, [`Message ${event.message}`, formatBytes(event.length)], rows))
      rows = []
      startedPostQuantum = postQuantum
    }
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

function row (name: string, meaning: string, protection: Protection, length: number): HTMLElement {
  return element('li', 'row',
    element('span', `token ${protection}`, name),
    element('span', 'meaning', meaning),
    element('span', `protection ${protection}`, PROTECTIONS[protection]),
    element('span', 'length', length === 0 ? '' : formatBytes(length))
  )
}
