// libp2p has no supported way to refuse a connection by its encryption: gaters are not
// told the protocol, and `connection:open` comes after streams can run. So this file,
// and no other, reaches into the upgrader. test/libp2p/policy.node.spec.ts pins it.
import { InvalidConfigError } from '../noise/errors.ts'
import { abortStream } from './abort-stream.ts'
import { markGuard } from './node-encrypters.ts'
import type { AbortOptions, ConnectionEncrypter, MessageStream, MultiaddrConnection, PeerId, SecureConnectionOptions, SecuredConnection, Upgrader } from '@libp2p/interface'

/** Rejects to refuse. It is asked without a peer first, and again once the peer is known. */
export type Admit = (protocol: string, peer: PeerId | undefined, options: AbortOptions) => Promise<void>

/** What libp2p reports for transports that bring their own encryption. */
const NATIVE = 'native'

type UpgradeOptions = AbortOptions & { skipEncryption?: boolean, remotePeer?: PeerId }
type Upgrade = (connection: MultiaddrConnection, options: UpgradeOptions) => Promise<unknown>

/** Puts `admit` before the muxer of every connection, or throws if this libp2p doesn't let it. */
export function guardUpgrader (upgrader: Upgrader, admit: Admit): void {
  try {
    guardEncrypters(upgrader, admit)
    guardUpgrade(upgrader, 'upgradeInbound', admit)
    guardUpgrade(upgrader, 'upgradeOutbound', admit)
  } catch (cause) {
    throw new InvalidConfigError('postQuantumPolicy could not attach to this libp2p\'s upgrader, so the node would run unprotected', { cause })
  }
}

function guardEncrypters (upgrader: Upgrader, admit: Admit): void {
  for (const [protocol, encrypter] of [...upgrader.getConnectionEncrypters()]) {
    const secure = (method: 'secureInbound' | 'secureOutbound') => async (connection: MessageStream, options: SecureConnectionOptions = {}): Promise<SecuredConnection> => {
      const { remotePeer, signal } = options

      // Before the handshake where possible, so that the peer never sees a connection open.
      await orAbort(connection, admit(protocol, remotePeer, { signal }))
      const secured = await encrypter[method](connection, options)

      if (remotePeer?.equals(secured.remotePeer) !== true) {
        await orAbort(connection, admit(protocol, secured.remotePeer, { signal }))
      }

      return secured
    }

    const guard: ConnectionEncrypter = { protocol, secureInbound: secure('secureInbound'), secureOutbound: secure('secureOutbound') }

    markGuard(guard, encrypter)
    upgrader.getConnectionEncrypters().set(protocol, guard)
    expectSame(upgrader.getConnectionEncrypters().get(protocol), guard)
  }
}

/** WebRTC and WebTransport pass `skipEncryption`, and never reach an encrypter. */
function guardUpgrade (upgrader: Upgrader, method: 'upgradeInbound' | 'upgradeOutbound', admit: Admit): void {
  const methods = upgrader as unknown as Record<typeof method, Upgrade>
  const upgrade = methods[method].bind(upgrader)

  const guard: Upgrade = async (connection, options) => {
    if (options?.skipEncryption === true) {
      await orAbort(connection, admit(NATIVE, options.remotePeer, { signal: options.signal }))
    }

    return upgrade(connection, options)
  }

  methods[method] = guard
  expectSame(methods[method], guard)
}

async function orAbort (connection: MessageStream, admission: Promise<void>): Promise<void> {
  try {
    await admission
  } catch (err) {
    abortStream(connection, err as Error)
    throw err
  }
}

function expectSame (found: unknown, guard: unknown): void {
  if (found !== guard) {
    throw new Error('the upgrader did not keep the guard')
  }
}
