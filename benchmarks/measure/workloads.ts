// What applications do. Each workload runs over any link, on Node and in the browser.
import { formatSize } from '../report/text.ts'
import { Answers } from './byte-stream.ts'
import { perSecond, throughput } from './figure.ts'
import { randomBytes } from './random-bytes.ts'
import { nextTurn, timed } from './rounds.ts'
import { REQUEST_SIZE, answerTo, encodeCount, receiptFor } from './services.ts'
import type { Figure } from './figure.ts'
import type { Batch } from './rounds.ts'
import type { Link } from './services.ts'

export interface Workload<Subject = Link> {
  name: string

  /** Set if it moves so much that a batch must span several full collections, or it is luck whose time they fall in. */
  bulk?: boolean
  prepare(subject: Subject): Promise<Batch>

  /** From the time of one operation. */
  rate(time: Figure): Figure
}

const CALLERS = 16

export const BUSY_GOSSIP = bursts(200, 32)
export const LIGHT_GOSSIP = bursts(200, 4)
export const PING_PONG = pingPong(200)
export const REQUESTS = requests()
export const BULK = writes(2 ** 20)

export const COMMON = [BUSY_GOSSIP, LIGHT_GOSSIP, PING_PONG, REQUESTS, BULK]

/** Sizes that fit no frame, record or buffer. */
export const ODD_SIZES = [bursts(37, 10), bursts(3000, 10), writes(40_000), writes(300_000)]

/** Messages on one stream, `perTurn` of them in each turn of the event loop. */
function bursts (size: number, perTurn: number): Workload {
  return {
    name: `${formatSize(size)} messages, ${perTurn} in each turn`,
    bulk: size * perTurn > 16_384,
    prepare: async link => oneWay(link, size, perTurn, nextTurn),
    rate: time => perSecond(time, perTurn)
  }
}

/** Writes on one stream, as fast as it takes them. */
function writes (size: number): Workload {
  return {
    name: `Writes of ${formatSize(size)}`,
    bulk: true,
    prepare: async link => oneWay(link, size, 1),
    rate: time => throughput(time, size)
  }
}

function pingPong (size: number): Workload {
  return {
    name: `${formatSize(size)} ping-pong`,
    rate: time => perSecond(time, 1),
    async prepare (link) {
      const stream = await link('echo')
      const answers = new Answers(stream)
      const message = randomBytes(size)

      return async count => timed(async () => {
        for (let i = 0; i < count; i++) {
          stream.send(message)
          await answers.expect(message)
        }
      })
    }
  }
}

/** An operation is one call by each caller. They don't wait for each other. */
function requests (): Workload {
  const request = randomBytes(REQUEST_SIZE)
  const answer = answerTo(request)

  async function call (link: Link, count: number): Promise<void> {
    for (let i = 0; i < count; i++) {
      const stream = await link('answer')
      const answers = new Answers(stream)

      stream.send(request)
      await answers.expect(answer)
      await stream.close()
    }
  }

  return {
    name: `${CALLERS} callers, a stream for each request`,
    prepare: async link => async count => timed(async () => Promise.all(Array.from({ length: CALLERS }, async () => call(link, count)))),
    rate: time => perSecond(time, CALLERS)
  }
}

/** An operation is `messages` messages and then a `pause`. A batch ends with the receiver's receipt for every byte. */
async function oneWay (link: Link, size: number, messages: number, pause?: () => Promise<void>): Promise<Batch> {
  const stream = await link('sink')
  const answers = new Answers(stream)
  const message = randomBytes(size)

  return async count => timed(async () => {
    const bytes = count * messages * size

    if (!stream.send(encodeCount(bytes))) {
      await stream.drained()
    }

    for (let operation = 0; operation < count; operation++) {
      for (let i = 0; i < messages; i++) {
        if (!stream.send(message)) {
          await stream.drained()
        }
      }

      if (pause != null) {
        await pause()
      }
    }

    await answers.expect(receiptFor(bytes, message))
  })
}
