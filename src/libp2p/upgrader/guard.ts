// Gives each connection its attempt, and puts that to the node before there is a muxer. libp2p's gaters
// are not told the protocol, and `connection:open` comes after streams can run.
import { createAttempt, findAttempt, linkAttempt } from '../attempt.ts'
import { foresee } from '../node-security.ts'
import { abortStream } from '../stream/abort-stream.ts'
import type { Attempt } from '../attempt.ts'
import type { NodeSecurity } from '../node-security.ts'
import type {
  ConnectionEncrypter, ConnectionProtector, MessageStream, MultiaddrConnection, SecureConnectionOptions, SecuredConnection, Upgrader
} from '@libp2p/interface'

type Secure = 'secureInbound' | 'secureOutbound'
type UpgradeOptions = SecureConnectionOptions & { skipEncryption?: boolean, initiator?: boolean }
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
  async function secure (method: Secure, stream: MessageStream, options: SecureConnectionOptions): Promise<SecuredConnection> {
    const attempt = findAttempt(stream) ?? linkAttempt(stream, createAttempt(method === 'secureInbound' ? 'inbound' : 'outbound', stream))

    // A program's wrapper may hand our encrypter another stream, or other options.
    linkAttempt(options, attempt)
    attempt.stage = 'chosen'
    attempt.protocol = protocol
    attempt.protection = 'unverified'
    attempt.peerId = options.remotePeer

    // Before the handshake where possible, so that the peer never sees a connection open.
    await admitOrAbort(node, foresee(attempt, node.describe(protocol, encrypter)), stream, options.signal)

    const secured = await encrypter[method](stream, options)

    attempt.stage = 'secured'
    attempt.peerId = secured.remotePeer
    await admitOrAbort(node, attempt, stream, options.signal)

    return secured
  }

  return {
    protocol,
    secureInbound: async (stream, options) => secure('secureInbound', stream, { ...options }),
    secureOutbound: async (stream, options) => secure('secureOutbound', stream, { ...options })
  }
}

/** Starts an attempt with each upgrade, since only there is the transport's address sure to be known. */
export function guardUpgrades (node: NodeSecurity, upgrader: Upgrader): void {
  const methods = upgrader as unknown as Record<'upgradeInbound' | 'upgradeOutbound', Upgrade>

  for (const method of ['upgradeInbound', 'upgradeOutbound'] as const) {
    const upgrade = methods[method].bind(upgrader)

    const guard: Upgrade = async (connection, options) => {
      const direction = method === 'upgradeInbound' || options?.initiator === false ? 'inbound' : 'outbound'
      const attempt = linkAttempt(connection, createAttempt(direction, connection))

      // WebRTC, WebTransport and QUIC never reach an encrypter.
      if (options?.skipEncryption === true) {
        // libp2p starts the clock of an inbound upgrade only after this wrapper has run.
        const timed = method === 'upgradeInbound' ? upgrader.createInboundAbortSignal(options.signal as AbortSignal) : undefined

        attempt.stage = 'secured'
        attempt.peerId = options.remotePeer
        await admitOrAbort(node, attempt, connection, timed ?? options.signal).finally(() => { timed?.clear() })
      }

      return upgrade(connection, options)
    }

    methods[method] = guard
    expectSame(methods[method], guard)
  }

  followProtector((upgrader as { components?: { connectionProtector?: ConnectionProtector } }).components?.connectionProtector)
}

/** An encrypter gets the protector's stream in place of the transport's. */
function followProtector (protector: ConnectionProtector | undefined): void {
  if (protector == null) {
    return
  }

  const protect = protector.protect.bind(protector)

  const protectAndLink: ConnectionProtector['protect'] = async (stream, options) => {
    const attempt = findAttempt(stream)
    const protectedStream = await protect(stream, options)

    if (attempt != null) {
      linkAttempt(protectedStream, attempt)
    }

    return protectedStream
  }

  // If the protector is frozen, each guard starts an attempt of its own.
  Reflect.set(protector, 'protect', protectAndLink)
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
