import { describeProviders } from 'libp2p-noise-hfs/crypto'
import { splitWrappedAddresses } from '../../src/probe/pasted.ts'
import { readAddress } from './address.ts'
import { dial } from './dial.ts'
import { byId, element, fact } from './dom.ts'
import { blankFacts, showOutcome } from './outcome.ts'
import { replaceOnPaste } from './paste.ts'
import { formatTime } from './units.ts'
import { verdictOn, whyNoEcho } from './verdict.ts'
import type { Attempt } from './dial.ts'
import type { Verdict } from './verdict.ts'
import type { Multiaddr } from '@multiformats/multiaddr'

/** The multiaddrs of the peers that the demo started. */
export type DemoAddresses = Record<'hybrid' | 'classical' | 'relay' | 'circuit', string>

const STOPS: Record<string, string[]> = {
  hybrid: ['Hybrid listener'],
  classical: ['Classical listener'],
  relay: ['Relay', 'Hybrid listener'],
  '': ['Your peer']
}

const IDLE: Verdict = { tone: 'idle', title: 'Ready to dial', explanation: 'The page offers the hybrid handshake first, and /noise if the peer declines it. Press Connect to see what they agree on.' }
const BUSY: Verdict = { tone: 'busy', title: 'Connecting…', explanation: 'The page is opening a WebSocket and running the handshake.' }
const NOT_DIALED: Verdict = { tone: 'idle', title: 'Nothing was dialed', explanation: 'The page can’t use this address. The note beneath it says why.' }
const FACTS = ['Remote peer', 'Protocol', 'Post-quantum', 'Handshake', 'Echo']

export function setUpConnect (addresses: DemoAddresses): void {
  const form = byId<HTMLFormElement>('connect-form')
  const field = byId<HTMLTextAreaElement>('address')
  const peers = [...form.querySelectorAll<HTMLInputElement>('[name=peer]')]
  const addressOf = (peer: HTMLInputElement): string => addresses[peer.value as keyof DemoAddresses]
  let current = new AbortController()

  /** An outcome belongs to one address, so it goes when that changes. */
  function reset (): void {
    current.abort()
    current = new AbortController()

    for (const peer of peers) {
      peer.checked = addressOf(peer) === splitWrappedAddresses(field.value).join()
    }

    showAddressError('')
    showRoute(STOPS[peers.find(peer => peer.checked)?.value ?? ''])
    show(IDLE)
  }

  for (const peer of peers) {
    peer.addEventListener('change', () => {
      field.value = addressOf(peer)
      reset()
    })
  }

  field.addEventListener('input', reset)
  replaceOnPaste(field, () => peers.some(peer => peer.checked))

  // It is a textarea only so that a long address wraps.
  field.addEventListener('keydown', event => {
    if (event.key === 'Enter' && !event.isComposing) {
      event.preventDefault()
      form.requestSubmit()
    }
  })

  form.addEventListener('submit', event => {
    event.preventDefault()
    reset()

    try {
      void connect(readAddress(field.value), byId<HTMLInputElement>('message').value, current.signal)
    } catch (err) {
      showAddressError((err as Error).message)
      show(NOT_DIALED)
      field.focus()
    }
  })

  field.value = addresses.hybrid
  reset()
  void showProviders()
}

async function connect (address: Multiaddr, message: string, cancel: AbortSignal): Promise<void> {
  show(BUSY)

  const [verdict, facts] = await dial(address, message, cancel).then(
    (attempt): [Verdict, HTMLElement[]] => [verdictOn(attempt), factsOf(attempt)],
    (err: Error): [Verdict, HTMLElement[]] => [{ tone: 'failed', title: 'The page could not start its node', explanation: err.message }, []]
  )

  if (!cancel.aborted) {
    show(verdict, facts)

    // On a phone the outcome is below the form. If a long echo doesn't fit with the verdict, the verdict wins.
    byId('facts').scrollIntoView({ block: 'nearest' })
    byId('verdict').scrollIntoView({ block: 'nearest' })
  }
}

function factsOf (attempt: Attempt): HTMLElement[] {
  const { offers, protocol, remotePeer, handshakeTime, echo, error, reached } = attempt
  const declined = protocol == null ? [] : offers.slice(0, offers.indexOf(protocol))
  const negotiation = protocol == null
    ? []
    : [...declined.map(id => fact('Declined', element('code', 'muted', id))), fact('Protocol', element('code', '', protocol))]

  if (remotePeer == null) {
    return reached ? [...negotiation, fact('Error', element('code', '', `${error?.name}: ${error?.message}`))] : []
  }

  return [
    fact('Remote peer', element('code', '', remotePeer)),
    ...negotiation,
    fact('Post-quantum', element('b', 'answer', declined.length === 0 ? 'Yes' : 'No')),
    fact('Handshake', formatTime(handshakeTime as number), element('span', 'muted', ' (round trip included; the first few are slower)')),
    fact('Echo', echo == null || echo === '' ? element('span', 'muted', echo == null ? whyNoEcho(attempt) : 'Empty') : element('bdi', 'echo', echo))
  ]
}

function show (verdict: Verdict, facts = blankFacts(FACTS)): void {
  showOutcome(byId('outcome'), verdict, facts)
}

function showRoute (stops: string[]): void {
  byId('route').replaceChildren(
    element('span', 'stop', 'This browser'),
    ...stops.flatMap((stop, index) => [element('span', 'wire'), element('span', index < stops.length - 1 ? 'stop relay' : 'stop', stop)])
  )
}

function showAddressError (message: string): void {
  byId('address-error').textContent = message
  byId('address').setAttribute('aria-invalid', String(message !== ''))
}

async function showProviders (): Promise<void> {
  const report = await describeProviders().catch((err: Error) => ({ Error: err.message }))

  byId('providers').replaceChildren(...Object.entries(report).map(([primitive, provider]) => fact(primitive, provider)))
}
