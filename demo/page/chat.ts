import { lpStream } from '@libp2p/utils'
import type { Stream } from '@libp2p/interface'

export const CHAT_PROTOCOL = '/noise-hfs-demo/chat/1.0.0'

/** Room for the field's 1,000 characters in UTF-8. */
const MAX_MESSAGE_LENGTH = 4096

/** What a read throws when the other end has closed the stream, or aborted it. */
const HUNG_UP = ['UnexpectedEOFError', 'StreamResetError']

export interface Chat {
  send(text: string): Promise<void>
  /** Resolves when the stream ends, with the error unless the other end hung up. */
  ended: Promise<Error | undefined>
}

/** Messages both ways on one stream, each after its length. */
export function chatOn (stream: Stream, onMessage: (text: string) => void): Chat {
  const messages = lpStream(stream, { maxDataLength: MAX_MESSAGE_LENGTH })

  async function read (): Promise<never> {
    while (true) {
      onMessage(new TextDecoder().decode((await messages.read()).subarray()))
    }
  }

  return {
    send: async text => messages.write(new TextEncoder().encode(text)),
    ended: read().catch((err: Error) => HUNG_UP.includes(err.name) ? undefined : err)
  }
}
