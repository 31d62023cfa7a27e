// Gives each connection its attempt, and puts that to the node before there is a muxer. libp2p's gaters
// are not told the protocol, and `connection:open` comes after streams can run.
import { UnexpectedEndError } from '../../errors.ts'
import { createAttempt, findAttempt, passOn } from '../attempt.ts'
import { STANDARD_KEY_EXCHANGES } from '../key-exchange.ts'
import { foresee } from '../node-security.ts'
import { TLS_PROTOCOL } from '../protocols.ts'
import { abortStream } from '../stream/abort-stream.ts'
import { runTls } from './tls/run.ts'
import type { Attempt } from '../attempt.ts'
import type { NodeSecurity } from '../node-security.ts'
import type { Tunnels, UpgradeOptions } from './tunnel/tunnels.ts'
import type {
  ConnectionEncrypter, MessageStream, MultiaddrConnection, SecureConnectionOptions, SecuredConnection, StreamMuxerFactory, Upgrader
} from '@libp2p/interface'

type Secure = 'secureInbound' | 'secureOutbound'
type Upgrade = (connection: MultiaddrConnection, options?: UpgradeOptions) => Promise<unknown>

/** Puts a guard in the place of each encrypter that has none, another package's too. */
export function guardEncrypters (node: NodeSecurity, upgrader: Upgrader): void {
  for (const [protocol, encrypter] of [...upgrader.getConnectionEncrypters()]) {
    if (!node.guards.has(encrypter.secureInbound) || !node.guards.has(encrypter.secureOutbound)) {
      const guard = guardOf(node, protocol, encrypter)

      upgrader.getConnectionEncrypters().set(protocol, guard)
      expectSame(upgrader.getConnectionEncrypters().get(protocol), guard)
      node.guards.set(guard.secureInbound, encrypter).set(guard.secureOutbound, encrypter)
    }
  }
}

function guardOf (node: NodeSecurity, protocol: string, encrypter: ConnectionEncrypter): ConnectionEncrypter {
  async function secure (method: Secure, stream: MessageStream, options: SecureConnectionOptions = {}): Promise<SecuredConnection> {
    const attempt = findAttempt(stream, options) ?? createAttempt(method === 'secureInbound' ? 'inbound' : 'outbound', stream)
    // Guards can stand inside each other, if a service wraps one or an encrypter is given copied components.
    const admitByOuterGuard = attempt.admit

    attempt.stage = 'chosen'
    attempt.protocol = protocol
    attempt.keyExchange = STANDARD_KEY_EXCHANGES.get(protocol)
    attempt.peerId = options.remotePeer
    attempt.admit = async () => {
      await admitByOuterGuard?.()
      await node.admit(attempt, options.signal)
    }

    const handshake = async (): Promise<SecuredConnection> => encrypter[method](stream, passOn(attempt, stream, options))
    let secured: SecuredConnection

    // It is judged as soon as its key exchange is known, so that a refused peer never sees a connection open.
    if (protocol === TLS_PROTOCOL) {
      secured = await runTls(stream, method === 'secureInbound' ? 'server' : 'client', attempt, handshake)
    } else {
      await admitOrAbort(node, foresee(attempt, node.describe(protocol, encrypter)), stream, options.signal)
      secured = await handshake()
    }

    attempt.admit = undefined
    attempt.stage = 'secured'
    attempt.peerId = secured.remotePeer
    await admitOrAbort(node, attempt, stream, options.signal)

    return secured
  }

  return {
    protocol,
    secureInbound: async (stream, options) => secure('secureInbound', stream, options),
    secureOutbound: async (stream, options) => secure('secureOutbound', stream, options)
  }
}

/** Starts an attempt with each upgrade, since only there is the transport's address sure to be known. */
export function guardUpgrades (node: NodeSecurity, upgrader: Upgrader, tunnels: Tunnels | undefined): void {
  const methods = upgrader as unknown as Record<'upgradeInbound' | 'upgradeOutbound', Upgrade>

  for (const method of ['upgradeInbound', 'upgradeOutbound'] as const) {
    const upgrade = methods[method].bind(upgrader)

    const guard: Upgrade = async (connection, options) => {
      const direction = method === 'upgradeInbound' || options?.initiator === false ? 'inbound' : 'outbound'
      const attempt = createAttempt(direction, connection)

      attempt.transport = connection
      tunnels?.advertise()

      // WebRTC, WebTransport and QUIC reach an encrypter only through a tunnel.
      if (options?.skipEncryption === true) {
        attempt.peerId = options.remotePeer
        options = { ...options, muxerFactory: options.muxerFactory && onlyWhileOpen(options.muxerFactory) }

        const throughTunnel = await tunnels?.optionsFor(attempt, options)

        if (throughTunnel != null) {
          return upgrade(connection, passOn(attempt, connection, throughTunnel))
        }

        attempt.stage = 'secured'
        await admitOrAbort(node, attempt, connection, options.signal)
      }

      return upgrade(connection, passOn(attempt, connection, options))
    }

    methods[method] = guard
    expectSame(methods[method], guard)
  }
}

/** QUIC's muxer spins for ever if its connection has ended before it is made, as one may while a policy or a gater decides. */
function onlyWhileOpen (factory: StreamMuxerFactory): StreamMuxerFactory {
  return {
    protocol: factory.protocol,
    createStreamMuxer: connection => {
      if (connection.status !== 'open') {
        throw new UnexpectedEndError('the connection closed')
      }

      return factory.createStreamMuxer(connection)
    }
  }
}

async function admitOrAbort (node: NodeSecurity, attempt: Attempt, stream: MessageStream, signal: AbortSignal | undefined): Promise<void> {
  try {
    await node.admit(attempt, signal)
  } catch (err) {
    abortStream(stream, err as Error)
    throw err
  }
}

function expectSame (found: unknown, guard: unknown): void {
  if (found !== guard) {
    throw new Error('the upgrader did not keep the guard')
  }
}
