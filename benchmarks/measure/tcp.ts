import { once } from 'node:events'
import path from 'node:path'
import { defaultLogger } from '@libp2p/logger'
import { noise as stockNoise } from '@libp2p/noise'
import { peerIdFromString } from '@libp2p/peer-id'
import { tcp } from '@libp2p/tcp'
import { multiaddr } from '@multiformats/multiaddr'
import { startChild } from './child.ts'
import { DIALER, createEncrypter } from './peers.ts'
import { xxEncrypters } from './suites.ts'
import { Receiver } from './transfer.ts'
import type { EncrypterFactory } from './peers.ts'
import type { MultiaddrConnection, Transport, Upgrader } from '@libp2p/interface'

export interface Listening {
  peerId: string

  /** In the order of `tcpContenders`. */
  addresses: string[]
}

export interface TcpClient {
  name: string

  /** Returns the milliseconds from the call to `connect` until the listener's first encrypted byte. */
  handshake(): Promise<number>
}

export async function tcpContenders (): Promise<Array<[string, EncrypterFactory]>> {
  return [...await xxEncrypters(), ['Stock', stockNoise()]]
}

export function tcpTransport (): Transport {
  return tcp()({ logger: defaultLogger() })
}

/** Stands in for libp2p's upgrader, so that a socket gets the encrypter and nothing else. */
export function upgradeWith (upgrade: (raw: MultiaddrConnection) => Promise<void>): Upgrader {
  return { upgradeInbound: upgrade, upgradeOutbound: upgrade } as unknown as Upgrader
}

/** Starts the listeners in a process of their own, and gives `use` a client for each. */
export async function withTcpClients <T> (use: (clients: TcpClient[]) => Promise<T>): Promise<T> {
  const child = startChild(path.join(import.meta.dirname, 'tcp-listener.ts'), {}, process.execArgv)
  const ended = new AbortController()

  child.once('exit', () => { ended.abort(new Error('the listener ended')) })

  try {
    const [{ peerId, addresses }] = await once(child, 'message', { signal: ended.signal }) as [Listening]

    return await use((await tcpContenders()).map(([name, factory], i) => createClient(name, factory, addresses[i], peerId)))
  } finally {
    child.kill()
  }
}

function createClient (name: string, factory: EncrypterFactory, address: string, peerId: string): TcpClient {
  const transport = tcpTransport()
  const encrypter = createEncrypter(factory, DIALER)
  const target = multiaddr(address)
  const remotePeer = peerIdFromString(peerId)
  const done = new Error('done')

  return {
    name,
    async handshake () {
      const start = performance.now()
      let elapsed = NaN

      await transport.dial(target, {
        signal: new AbortController().signal,
        upgrader: upgradeWith(async (raw) => {
          const { connection } = await encrypter.secureOutbound(raw, { remotePeer })

          await new Receiver(connection).reaches(1)
          elapsed = performance.now() - start

          // A reset leaves no port in TIME_WAIT, of which a run would otherwise use thousands.
          raw.abort(done)
        })
      })

      return elapsed
    }
  }
}
