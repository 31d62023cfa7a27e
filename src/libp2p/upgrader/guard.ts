// libp2p has no supported way to refuse a connection by its encryption: gaters are not
// told the protocol, and `connection:open` comes after streams can run. So this file
// reaches into the upgrader. test/libp2p/policy/policy.node.spec.ts pins it.
import { InvalidConfigError } from '../../errors.ts'
import { ADMIT } from '../handshake/handshake.ts'
import { abortStream } from '../stream/abort-stream.ts'
import { plannerOf } from './dial-plan.ts'
import { REMOTE_ADDR, attemptOf } from './gate.ts'
import { markGuard } from './node-encrypters.ts'
import type { Attempt, AttemptOptions, Gate } from './gate.ts'
import type { AdmitPeer } from '../handshake/handshake.ts'
import type {
  ConnectionEncrypter, MessageStream, MultiaddrConnection, SecureConnectionOptions, SecuredConnection, Upgrader
} from '@libp2p/interface'

/** What libp2p reports for transports that bring their own encryption. */
const NATIVE = 'native'

type UpgradeOptions = AttemptOptions & { skipEncryption?: boolean, initiator?: boolean }
type Upgrade = (connection: MultiaddrConnection, options: UpgradeOptions) => Promise<unknown>

/** Puts `gate` before the muxer of every connection, or throws if this libp2p doesn't let it. */
export function guardUpgrader (upgrader: Upgrader, gate: Gate): void {
  try {
    guardEncrypters(upgrader, gate)
    guardUpgrade(upgrader, 'upgradeInbound', gate)
    guardUpgrade(upgrader, 'upgradeOutbound', gate)
  } catch (cause) {
    throw new InvalidConfigError('postQuantumPolicy could not attach to this libp2p\'s upgrader, so the node would run unprotected', { cause })
  }
}

function guardEncrypters (upgrader: Upgrader, gate: Gate): void {
  for (const [protocol, encrypter] of [...upgrader.getConnectionEncrypters()]) {
    const secure = (method: 'secureInbound' | 'secureOutbound') => async (
      stream: MessageStream, options: SecureConnectionOptions = {}
    ): Promise<SecuredConnection> => {
      const attempt = attemptOf(stream, protocol, method === 'secureInbound' ? 'inbound' : 'outbound', options)

      // Before the handshake where possible, so that the peer never sees a connection open.
      await admitOrAbort(gate, attempt)

      // A dial to an address without an id learns it at message 2, where our own encrypters can still stop.
      const admit: AdmitPeer = async peerId => gate.admit({ ...attempt, peerId })
      const isBlindDial = attempt.direction === 'outbound' && attempt.peerId == null
      const secured = await encrypter[method](stream, isBlindDial ? { ...options, [ADMIT]: admit } as SecureConnectionOptions : options)

      await admitOrAbort(gate, { ...attempt, peerId: secured.remotePeer, verified: true })

      return secured
    }

    const guard: ConnectionEncrypter = { protocol, secureInbound: secure('secureInbound'), secureOutbound: secure('secureOutbound') }

    markGuard(guard, encrypter, plannerOf(gate))
    upgrader.getConnectionEncrypters().set(protocol, guard)
    expectSame(upgrader.getConnectionEncrypters().get(protocol), guard)
  }
}

/** WebRTC, WebTransport and QUIC pass `skipEncryption`, and never reach an encrypter. */
function guardUpgrade (upgrader: Upgrader, method: 'upgradeInbound' | 'upgradeOutbound', gate: Gate): void {
  const methods = upgrader as unknown as Record<typeof method, Upgrade>
  const upgrade = methods[method].bind(upgrader)

  const guard: Upgrade = async (connection, options) => {
    if (options?.skipEncryption === true) {
      const direction = method === 'upgradeInbound' || options.initiator === false ? 'inbound' : 'outbound'
      // libp2p starts the clock of an inbound upgrade only in the method that we stand before.
      const timed = method === 'upgradeInbound' ? upgrader.createInboundAbortSignal(options.signal as AbortSignal) : undefined

      await admitOrAbort(gate, { ...attemptOf(connection, NATIVE, direction, options), signal: timed ?? options.signal, verified: true })
        .finally(() => { timed?.clear() })
    }

    return upgrade(connection, { ...options, [REMOTE_ADDR]: connection.remoteAddr })
  }

  methods[method] = guard
  expectSame(methods[method], guard)
}

async function admitOrAbort (gate: Gate, attempt: Attempt): Promise<void> {
  try {
    await gate.admit(attempt)
  } catch (err) {
    abortStream(attempt.stream, err as Error)
    throw err
  }
}

function expectSame (found: unknown, guard: unknown): void {
  if (found !== guard) {
    throw new Error('the upgrader did not keep the guard')
  }
}
