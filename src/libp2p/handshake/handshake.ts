import { DecryptionError, MalformedMessageError, reasonOf } from '../../errors.ts'
import { toFrame } from '../../framing/frame.ts'
import { runHandshake } from '../../framing/run-handshake.ts'
import { HandshakeState } from '../../noise/handshake-state.ts'
import { Keys } from '../../noise/keys.ts'
import { senderOf } from '../../noise/patterns/pattern.ts'
import { UnexpectedPeerError } from '../errors.ts'
import { RemoteIdentity, staticKeyClaim } from './identity.ts'
import { decodePayload, encodePayload } from './payload.ts'
import type { Credentials } from './credentials.ts'
import type { PayloadExtension } from './extension.ts'
import type { Field } from './payload.ts'
import type { Wire } from '../../framing/wire.ts'
import type { Role } from '../../noise/patterns/pattern.ts'
import type { SplitKeys } from '../../noise/transport-state.ts'
import type { Attempt, Opening } from '../attempt.ts'
import type { PeerId } from '@libp2p/interface'

export interface PayloadInit {
  role: Role
  credentials: Pick<Credentials, 'identity' | 'verifier'>
  attempt: Attempt

  /** They check the peer's payload in this order. */
  extensions: PayloadExtension[]
  expectedPeer?: PeerId
}

export interface Libp2pHandshakeInit extends PayloadInit {
  credentials: Credentials

  /** Called with the number of each message as it starts. */
  onMessage(message: number): void
}

/** Writes message 1 ahead of the rest of the handshake. */
export async function openHandshake (credentials: Credentials): Promise<Opening> {
  const state = createState(credentials, 'initiator')

  return { state, frame: toFrame(await state.writeMessage()) }
}

/** One side of the libp2p handshake: Noise, with each side's identity beside its static key. What it learns goes into the attempt. */
export async function shakeHands (wire: Wire, init: Libp2pHandshakeInit, opening?: Opening): Promise<SplitKeys> {
  const { role, credentials, attempt } = init
  const { name, messageLengths } = credentials.suite
  const state = opening?.state ?? createState(credentials, role)

  return runHandshake(wire, state, {
    payload: hash => writePayload(init, hash),
    async verifyPeer (payload) {
      await checkPayload(init, payload, state.remoteStaticKey as Uint8Array, state.payloadHash as Uint8Array)

      // Stop here if the dial was aborted meanwhile, or the policy would report it as a refusal.
      wire.throwIfFailed()
      attempt.stage = 'authenticated'
      attempt.keyExchange = credentials.keyExchange

      // The policy decides now, before message 3 reveals the initiator's identity.
      if (role === 'initiator') {
        await attempt.admit?.()
      }
    },
    // In pqXX and hybridXX the responder writes last, and has seen no proof that the initiator owns its static KEM key.
    confirmsKeys: senderOf(messageLengths.length - 1) === 'responder',
    ifMissing: 'before the message arrived',
    onMessage: init.onMessage,
    explain (err, message, number) {
      if (number === 2 && message.length === messageLengths[0]) {
        return new MalformedMessageError('the peer sent a first message in place of an answer: both ends are dialing')
      }

      if (number === 2 && err instanceof DecryptionError) {
        return new DecryptionError(`${reasonOf(err)}. Check that both have the same prologue and run ${name}`)
      }
    }
  })
}

export async function writePayload (init: PayloadInit, hash: Uint8Array): Promise<Uint8Array> {
  const { role, credentials: { identity }, attempt, extensions } = init
  const fields: Field[] = []

  for (const extension of extensions) {
    fields.push(...await extension.write({ attempt, role, hash }, identity))
  }

  const more = extendedClaim(extensions, fields, hash)
  const identitySig = more.length === 0 ? identity.identitySig : await identity.sign(staticKeyClaim(identity.staticKey, ...more))

  return encodePayload({ identityKey: identity.identityKey, identitySig, extensions: fields })
}

/** For the initiator, all of this comes before message 3 reveals who it is. */
export async function checkPayload (init: PayloadInit, bytes: Uint8Array, staticKey: Uint8Array, hash: Uint8Array): Promise<void> {
  const { role, credentials, attempt, extensions, expectedPeer } = init
  const { identityKey, identitySig, extensions: fields } = decodePayload(bytes)
  const remote = new RemoteIdentity(identityKey, credentials.verifier, expectedPeer)
  const more = extendedClaim(extensions, fields, hash)

  await remote.verify(staticKeyClaim(staticKey, ...more), identitySig, more.length === 0 ? 'static key' : 'static key and its extensions')

  // Ids are compared and not keys, since a `Qm...` id holds no key.
  if (expectedPeer != null && !remote.peerId.equals(expectedPeer)) {
    throw new UnexpectedPeerError(`expected peer ${expectedPeer}, but ${remote.peerId} answered`)
  }

  attempt.peerId = remote.peerId

  for (const extension of extensions) {
    await extension.check(fields, { attempt, role, hash }, remote)
  }
}

function extendedClaim (extensions: PayloadExtension[], fields: Field[], hash: Uint8Array): Uint8Array[] {
  const more: Uint8Array[] = []

  for (const extension of extensions) {
    more.push(...extension.extendClaim?.(fields, hash) ?? [])
  }

  return more
}

/** No XX pattern needs any key but our own static one. */
function createState ({ suite, staticKeyPair, prologue }: Credentials, role: Role): HandshakeState {
  return new HandshakeState(suite, role, prologue, new Keys(suite, { staticKeyPair }))
}
