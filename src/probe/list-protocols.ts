import { PROTOCOL_ID } from '@libp2p/multistream-select'
import { lpStream } from '@libp2p/utils'
import { reader } from 'protons-runtime'
import { ask, noAnswer } from './ask.ts'
import { hangUp } from './dial.ts'
import { MAX_BUFFERED_BYTES } from './negotiate.ts'
import { NO_PROTOCOL } from './protocols.ts'
import type { SurveyInit } from './survey.ts'

/** The answer to multistream-select's `ls`, which js-libp2p gives. It is empty if the listener has no such request. */
export async function listProtocols ({ route, milliseconds }: SurveyInit): Promise<string[]> {
  // A proposal that is declined leaves the connection ready for the next request.
  const { connection, signal, answer } = await ask(route, [NO_PROTOCOL])

  try {
    if (answer.outcome === 'accepted') {
      throw new Error(`it accepts even ${NO_PROTOCOL}, which doesn't exist`)
    }

    const messages = lpStream(connection, { maxDataLength: MAX_BUFFERED_BYTES, maxBufferSize: MAX_BUFFERED_BYTES })
    let reply

    try {
      await messages.write(new TextEncoder().encode('ls\n'), { signal })
      reply = (await messages.read({ signal })).subarray()
    } catch (cause) {
      if (signal.aborted || connection.status === 'open') {
        throw new Error(signal.aborted ? noAnswer(milliseconds) : 'its list is too long', { cause })
      }

      return []
    }

    return new TextDecoder().decode(reply) === 'na\n' ? [] : idsIn(reply)
  } finally {
    hangUp(connection)
  }
}

/** Each id ends in a newline and follows its length. One more newline ends the list. */
function idsIn (reply: Uint8Array): string[] {
  const input = reader(reply.subarray(0, -1))
  const ids = []

  try {
    while (input.pos < input.len) {
      ids.push(new TextDecoder().decode(input.bytes()).replace(/\n$/, ''))
    }
  } catch (cause) {
    throw new Error('its list is malformed', { cause })
  }

  return ids.filter(id => id !== PROTOCOL_ID)
}
