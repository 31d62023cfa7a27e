import { hangUp } from './dial.ts'
import { negotiate } from './negotiate.ts'
import { waitToRetry } from './pacer.ts'
import type { Negotiation } from './negotiate.ts'
import type { Opened, Route } from './route.ts'

/** A round of proposals that reached a libp2p listener, or met only silence. */
export type Answer = Exclude<Negotiation, { outcome: 'foreign' }>

/** A node that is over its rate limit hangs up without a word, and others on this host may have used the limit up. */
const MAX_RETRIES = 2

/** Proposes `protocols` on a new connection, which the caller must hang up. It rejects if none reaches a listener. */
export async function ask (route: Route, protocols: string[]): Promise<Opened & { answer: Answer }> {
  for (let retries = 0; ; retries++) {
    const opened = await route.open()

    if (opened != null) {
      const answer = await negotiate(opened.connection, protocols, opened.signal, route.isRelayed || retries > 0)

      if (answer.outcome === 'foreign') {
        hangUp(opened.connection)
        throw new Error(`not a libp2p listener, or one of a private network: it sent "${answer.sent}"`)
      }

      if (answer.outcome !== 'hung up' || answer.greeted) {
        return { ...opened, answer }
      }

      hangUp(opened.connection)
    }

    if (retries === MAX_RETRIES) {
      throw new Error('it hung up without an answer: it may be at a connection limit, deny this host, or not be a libp2p listener')
    }

    await waitToRetry()
  }
}

export function noAnswer (milliseconds: number): string {
  return `no answer within ${milliseconds / 1000} s`
}

/** Why a handshake failed. */
export function failureReason (protocol: string, { name, message }: Error, milliseconds: number): string {
  return name === 'AbortError' ? `${protocol} handshake failed: ${noAnswer(milliseconds)}` : message
}
