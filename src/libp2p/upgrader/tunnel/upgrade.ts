// Takes the place of libp2p's choice of an encrypter. So it runs inside the one upgrade of the
// transport's connection, under its limits, its time-out and its gaters.
import { raceSignal } from 'race-signal'
import { UnexpectedEndError, abortErrorOf, inContext } from '../../../errors.ts'
import { passOn } from '../../attempt.ts'
import { UnexpectedPeerError } from '../../errors.ts'
import { openerOf } from '../pipelining.ts'
import { endTogether, whenClosed } from './closing.ts'
import { NativeStreams } from './native-streams.ts'
import { askIfNative, proposals, propose } from './negotiation.ts'
import type { Attempt } from '../../attempt.ts'
import type { NodeEncrypter, NodeSecurity } from '../../node-security.ts'
import type {
  ConnectionEncrypter, MessageStream, MultiaddrConnection, PeerId, SecureConnectionOptions, SecuredConnection, Stream, StreamMuxerFactory
} from '@libp2p/interface'

/** What libp2p's private `_encryptInbound` and `_encryptOutbound` give. */
export type Encrypted = SecuredConnection & { protocol: string }

export interface TunnelUpgrade {
  node: NodeSecurity
  attempt: Attempt
  outer: MultiaddrConnection
  muxerFactory: StreamMuxerFactory

  /** All of the node's encrypters. */
  encrypters: NodeEncrypter[]

  /** The guards of those that may run inside, by id and in dial order. */
  hybrids: Map<string, ConnectionEncrypter>

  /** `remotePeer` is the one that the transport has authenticated. */
  options: SecureConnectionOptions & { remotePeer: PeerId }

  /** libp2p's own negotiation and handshake as a listener, with the hybrids alone. */
  encryptInbound(stream: MessageStream, options: SecureConnectionOptions): Promise<Encrypted>

  /** Is told of the tunnel, with a promise of its end. */
  onOpen(ending: Promise<void>): void
}

type Tunnel = [Stream, Encrypted]

const MAX_QUEUED_BYTES = 256 * 1024

/** Gives the tunnel, or the native connection if the peer has declined and the policy allows it. Any failure aborts the connection. */
export async function upgradeThroughTunnel (upgrade: TunnelUpgrade): Promise<Encrypted> {
  const { node, attempt, outer, muxerFactory, options: { remotePeer, signal } } = upgrade
  const native = new NativeStreams(muxerFactory, outer)

  attempt.tunnelProtocols = [...upgrade.hybrids.keys()]

  try {
    const opening = attempt.direction === 'inbound' ? accept(upgrade, native) : dial(upgrade, native)
    const tunnel = await raceSignal(Promise.race([opening, failOnClose(outer)]), signal, { translateError: abortErrorOf })

    if (tunnel == null) {
      attempt.stage = 'secured'
      attempt.tunnelProtocols = undefined
      await node.admit(attempt, signal)

      return { connection: outer, remotePeer, protocol: attempt.protocol, streamMuxer: native.handOver() }
    }

    const [stream, encrypted] = tunnel

    // Our encrypters have checked this, but a program's wrapper may not have passed `remotePeer` on.
    if (!remotePeer.equals(encrypted.remotePeer)) {
      throw new UnexpectedPeerError(`expected peer ${remotePeer}, but ${encrypted.remotePeer} answered in the tunnel`)
    }

    native.keepOnly(stream)
    queueWrites(stream)
    upgrade.onOpen(endTogether({ outer, native, stream, inner: encrypted.connection }))

    return encrypted
  } catch (cause) {
    const err = attempt.stage === 'secured' ? cause as Error : inContext(cause as Error, 'could not open a tunnel')

    outer.abort(err)
    throw err
  }
}

async function dial ({ node, attempt, encrypters, hybrids, options }: TunnelUpgrade, native: NativeStreams): Promise<Tunnel | undefined> {
  let asked: Promise<'native'> | undefined

  for (const [protocol, guard] of hybrids) {
    attempt.opening = openerOf(node.describe(protocol, guard), encrypters)?.open()

    const opening = await attempt.opening

    try {
      // A peer without the tunnel takes message 1 for a bad line and resets that stream. On Node
      // and on QUIC the reset can overtake its refusal, so it is also asked on a stream of its own.
      asked ??= askIfNative(native)

      const answer = await Promise.any([propose(native, protocol, opening?.frame), asked]).catch(({ errors }) => { throw errors[0] })

      if (answer === 'native') {
        return undefined
      }

      if (answer !== 'other-hybrid') {
        attempt.transport = answer

        return [answer, { ...await guard.secureOutbound(answer, passOn(attempt, answer, options)), protocol }]
      }
    } finally {
      attempt.opening = undefined
      opening?.state.destroy()
    }
  }
}

async function accept ({ attempt, options, encryptInbound }: TunnelUpgrade, native: NativeStreams): Promise<Tunnel | undefined> {
  for await (const stream of proposals(native)) {
    attempt.transport = stream

    try {
      return [stream, await encryptInbound(stream, passOn(attempt, stream, options))]
    } catch (err) {
      // If no hybrid was agreed, the dialer may propose another, or show that it stays native.
      if (attempt.stage !== 'negotiating') {
        throw err
      }
    }
  }
}

/** SPEED: a QUIC stream asks for a drain after every write, which would stop all of the tunnel's streams each time. */
function queueWrites (stream: Stream): void {
  const { send } = stream

  stream.send = data => send.call(stream, data) || stream.writeBufferLength < MAX_QUEUED_BYTES
}

async function failOnClose (outer: MultiaddrConnection): Promise<never> {
  throw new UnexpectedEndError('the connection closed', { cause: await whenClosed(outer) })
}
