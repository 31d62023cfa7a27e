import { PROTOCOL_ID, select } from '@libp2p/multistream-select'
import { printable } from '../options/warn.ts'
import type { MessageStream, StreamMessageEvent } from '@libp2p/interface'

/** How one round of proposals ended. */
export type Negotiation =
  { outcome: 'accepted', protocol: string } |
  { outcome: 'declined' } |
  /** `greeted` says whether the peer had sent multistream-select's header. */
  { outcome: 'hung up' | 'silent', greeted: boolean } |
  { outcome: 'foreign', sent: string }

const HEADER = `${String.fromCharCode(PROTOCOL_ID.length + 1)}${PROTOCOL_ID}\n`
const MAX_QUOTED_BYTES = 64

/** Far more than the answers, and the first message of a protocol in which the listener doesn't wait. */
export const MAX_BUFFERED_BYTES = 8192

/**
 * Proposes `protocols` in turn, until the peer accepts one.
 *
 * A reset can take unread bytes with it, so a peer that refuses the first proposal may seem never to have spoken.
 * With `greetFirst`, that proposal waits for the peer's header.
 */
export async function negotiate (connection: MessageStream, protocols: string[], signal: AbortSignal, greetFirst: boolean): Promise<Negotiation> {
  const foreign = new AbortController()
  let start = ''
  let release = greetFirst ? holdProposal(connection) : undefined

  // `select` takes another protocol's greeting for a refusal, or for the length of a message that never comes.
  function watch ({ data }: StreamMessageEvent): void {
    start += String.fromCharCode(...data.subarray(0, Math.min(data.byteLength, MAX_QUOTED_BYTES - start.length)))

    if (!HEADER.startsWith(start.slice(0, HEADER.length))) {
      foreign.abort()
    } else if (start.startsWith(HEADER)) {
      release?.()
      release = undefined
    }
  }

  connection.addEventListener('message', watch)

  try {
    const options = { signal: AbortSignal.any([signal, foreign.signal]), maxBufferSize: MAX_BUFFERED_BYTES }

    return { outcome: 'accepted', protocol: await select(connection, protocols, options) }
  } catch (err) {
    // A write to a closed connection rejects with the close event, which is no error.
    const { name = '', message = '' } = err as Partial<Error>

    if (foreign.signal.aborted || name.startsWith('Invalid') || message.startsWith('Read buffer overflow')) {
      return { outcome: 'foreign', sent: printable(start.replace(HEADER, '').trim().split(/[\r\n]/)[0]) }
    }

    return name === 'UnsupportedProtocolError'
      ? { outcome: 'declined' }
      : { outcome: signal.aborted ? 'silent' : 'hung up', greeted: start.startsWith(HEADER) }
  } finally {
    connection.removeEventListener('message', watch)
  }
}

/** Lets only the header of the next write through. The result sends the rest. */
function holdProposal (connection: MessageStream): () => void {
  const { send } = connection
  let proposal: Uint8Array | undefined

  connection.send = data => {
    connection.send = send
    proposal = data.subarray(HEADER.length)

    return connection.send(data.subarray(0, HEADER.length))
  }

  return () => {
    connection.send = send

    if (proposal != null && connection.status === 'open') {
      connection.send(proposal)
    }
  }
}
