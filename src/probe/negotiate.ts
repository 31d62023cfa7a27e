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

/** Proposes `protocols` in turn, until the peer accepts one. */
export async function negotiate (connection: MessageStream, protocols: string[], signal: AbortSignal): Promise<Negotiation> {
  const foreign = new AbortController()
  let start = ''

  // `select` takes another protocol's greeting for a refusal, or for the length of a message that never comes.
  function watch ({ data }: StreamMessageEvent): void {
    start += String.fromCharCode(...data.subarray(0, Math.min(data.byteLength, MAX_QUOTED_BYTES - start.length)))

    if (!HEADER.startsWith(start.slice(0, HEADER.length))) {
      foreign.abort()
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
