import { once } from 'node:events'
import { createServer } from 'node:net'
import { Program, formatTranscript, valueOf } from './program.ts'
import type { Peer } from './peers.ts'
import type { Transcript } from './program.ts'
import type { AddressInfo } from 'node:net'

/** Longer than the peers' own 30 s, so that their message is the one reported */
const TIME_LIMIT_MS = 45_000

/** How long one side gets to notice that the other has failed */
const GRACE_MS = 5_000

export interface Run {
  listener: Transcript

  /** Absent if the listener never became ready */
  dialer?: Transcript
}

export interface PairOptions {
  timeLimitMs?: number

  /** Gives the port to dial in place of the listener's, so that a relay can stand between the two */
  route?(listenerPort: number): Promise<number>
}

/**
 * Starts the listener, and the dialer once the listener is ready
 */
export async function runPair (dialer: Peer, listener: Peer, options: PairOptions = {}): Promise<Run> {
  const port = String(await freePort())
  const start = (peer: Peer, argv: string[], at: string, listenerId = ''): Program => new Program({
    argv: argv.map(word => word.replaceAll('{port}', at).replaceAll('{peer}', listenerId)),
    cwd: peer.cwd,
    env: peer.env
  }, options.timeLimitMs ?? TIME_LIMIT_MS)

  const listening = start(listener, listener.listen, port)
  const ready = await listening.line('READY')

  // Otherwise the dialer would be sent to a port that isn't the listener's.
  if (ready !== port) {
    listening.stop(`was ready on "${ready}", not on port ${port}`)

    return { listener: await listening.ended }
  }

  const target = String(await options.route?.(Number(port)) ?? port)
  const dialing = start(dialer, dialer.dial, target, valueOf(listening.transcript.stdout, 'LOCAL'))
  const first = await Promise.race([listening.ended, dialing.ended])
  const grace = first.failure == null
    ? undefined
    : setTimeout(() => { [listening, dialing].forEach(program => { program.stop('was stopped after the other side failed') }) }, GRACE_MS)
  const run = { listener: await listening.ended, dialer: await dialing.ended }

  clearTimeout(grace)

  return run
}

export function formatRun ({ listener, dialer }: Run): string {
  return `# listener\n${formatTranscript(listener)}\n# dialer\n${dialer == null ? 'not started\n' : formatTranscript(dialer)}`
}

/**
 * The runner chooses, because not every build can take port 0 and say which it got
 */
export async function freePort (): Promise<number> {
  const server = createServer().listen(0, '127.0.0.1')

  await once(server, 'listening')
  const { port } = server.address() as AddressInfo
  await once(server.close(), 'close')

  return port
}
