// Gives each connection an attempt, and lets the node judge it before the muxer exists. libp2p's own hooks won't do. Its
// gaters are not told the protocol, and `connection:open` fires after streams can run.
import { UnexpectedEndError } from '../../errors.ts'
import { createAttempt, findAttempt, passOn } from '../attempt.ts'
import { STANDARD_KEY_EXCHANGES } from '../key-exchange.ts'
import { foresee } from '../node-security.ts'
import { checkProtections } from '../options/protections.ts'
import { TLS_PROTOCOL } from '../protocols.ts'
import { abortStream } from '../stream/abort-stream.ts'
import { tellDialer } from './dial-errors.ts'
import { runTls } from './tls/run.ts'
import type { DialOptions } from './dial-errors.ts'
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

    const foreseen = foresee(attempt, node.describe(protocol, encrypter))
    const isListener = method === 'secureInbound'
    const skip = isListener && node.mayRefuseDialer(foreseen) ? { skipStreamMuxerNegotiation: true } : {}
    const handshake = async (runner: ConnectionEncrypter): Promise<SecuredConnection> => {
      return runner[method](stream, passOn(attempt, stream, { ...options, ...skip }))
    }
    let secured: SecuredConnection

    // A connection is judged as soon as its key exchange is known, so that a refused peer never sees it open. TLS shows its
    // key exchange during the handshake. For Noise, the protocol id already tells it.
    if (protocol === TLS_PROTOCOL) {
      secured = await runTls(encrypter, handshake, node, attempt, stream, isListener)
    } else {
      await admitOrAbort(node, foreseen, stream, options.signal)
      secured = await handshake(encrypter)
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
      const attempt = createAttempt(method === 'upgradeInbound' || options?.initiator === false ? 'inbound' : 'outbound', connection)

      tellDialer(options as DialOptions, attempt)

      try {
        // The check at the node's start misses two cases: a program that wraps all of our encrypters, and one that adds an
        // encrypter later.
        checkProtections(node.protections, node.encrypters(upgrader))
        attempt.transport = connection
        tunnels?.advertise()

        // WebRTC, WebTransport and QUIC reach an encrypter only through a tunnel.
        const chosen = options?.skipEncryption === true ? await tunnelOrAdmit(attempt, connection, options) : options

        return await upgrade(connection, passOn(attempt, connection, chosen))
      } catch (err) {
        attempt.failure = err as Error
        throw err
      }
    }

    methods[method] = guard
    expectSame(methods[method], guard)
  }

  async function tunnelOrAdmit (attempt: Attempt, connection: MultiaddrConnection, given: UpgradeOptions): Promise<UpgradeOptions> {
    const options = { ...given, muxerFactory: given.muxerFactory && onlyWhileOpen(given.muxerFactory) }

    attempt.peerId = options.remotePeer

    const throughTunnel = await tunnels?.optionsFor(attempt, options)

    if (throughTunnel == null) {
      attempt.stage = 'secured'
      await admitOrAbort(node, attempt, connection, options.signal)
    }

    return throughTunnel ?? options
  }
}

/**
 * Refuses to make a muxer for a connection that has ended, because QUIC's muxer would spin for ever. A connection can end
 * while a policy or a gater decides.
 */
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
