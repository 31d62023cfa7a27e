import { equalBytes } from '@noble/curves/utils.js'
import { AuthenticationError, DecryptionError, UnexpectedEndError, reasonOf } from '../errors.ts'
import { runHandshake } from '../framing/run-handshake.ts'
import { isBytes } from '../noise/bytes.ts'
import { fingerprint } from '../noise/fingerprint.ts'
import { checkInit } from '../noise/handshake-init.ts'
import { HandshakeState } from '../noise/handshake-state.ts'
import { Keys } from '../noise/keys.ts'
import { tieToHash } from '../noise/one-hash.ts'
import { Psks } from '../noise/psks.ts'
import { CONNECTED_TO_ITSELF } from './reflection.ts'
import type { ChannelProtocol } from './init.ts'
import type { StreamWire } from './stream-wire.ts'
import type { Role } from '../noise/patterns/pattern.ts'
import type { SplitKeys } from '../noise/transport-state.ts'

const HUNG_UP = "during the handshake: the peer may have refused this end's key, or have other keys or another prologue"

/** How many of this end's keys an error names. */
const MAX_NAMED_KEYS = 4

/** The outcome of a handshake in which the peer has proved its keys. */
export interface Session {
  protocol: string
  role: Role
  transport: SplitKeys
  handshakeHash: Uint8Array
  localStaticKey: Uint8Array | undefined
  remoteStaticKey: Uint8Array | undefined
}

export interface HandshakeOptions {
  role: Role
  prologue: Uint8Array
  hasOwnMark: boolean | undefined

  /** Hears the name of each step as it starts, for error messages. */
  onStep(step: string): void
}

/** Runs the handshake with the first of `candidates` whose keys the first message was made for. A failure wipes every secret. */
export async function shakeHands (wire: StreamWire, candidates: ChannelProtocol[], options: HandshakeOptions): Promise<Session> {
  for (let index = 0; ; index++) {
    let misfit: Uint8Array | undefined

    try {
      return await shakeHandsWith(wire, candidates[index], options, message => { misfit = message })
    } catch (err) {
      if (misfit == null || index === candidates.length - 1) {
        throw withKeysNamed(err, misfit == null ? [candidates[index]] : candidates)
      }

      // Nothing has been sent under these keys, so the next ones start afresh.
      wire.putBack(misfit)
    }
  }
}

/** Runs the handshake, the check of the peer's key and the key confirmation. `onMisfit` gets a first message that is for other keys. */
async function shakeHandsWith (
  wire: StreamWire, protocol: ChannelProtocol, options: HandshakeOptions, onMisfit: (message: Uint8Array) => void
): Promise<Session> {
  const { role, prologue, hasOwnMark, onStep } = options
  const { suite, staticKeyPair, remoteStaticKey, psks } = protocol
  const init = { role, prologue, staticKeyPair, remoteStaticKey, psks, choosePsk: protocol.choosePsk && choosePsk }

  checkInit(suite, init, false)

  const handshake = new HandshakeState(suite, role, prologue, new Keys(suite, init, new Psks(suite, init)))
  const chosenPsks: Uint8Array[] = []
  // A key that was known in advance needs no verifying.
  let verified = remoteStaticKey != null

  async function verifyOnce (key: Uint8Array): Promise<void> {
    if (hasOwnMark === true && staticKeyPair != null && equalBytes(key, new Uint8Array(staticKeyPair.publicKey))) {
      throw new AuthenticationError(CONNECTED_TO_ITSELF)
    }

    if (!verified) {
      await verify(protocol, key)
      verified = true
    }
  }

  // In IKpsk1, the psk is needed in the middle of the message that brings the key.
  async function choosePsk (key: Uint8Array, index: number): Promise<Uint8Array | undefined> {
    await verifyOnce(key)

    const psk = protocol.choosePsk?.(key, index)

    // Copy it now: the caller may refill this array with another peer's psk before the engine reads it.
    if (isBytes(psk)) {
      tieToHash(suite, { psks: [psk] })
      chosenPsks[index] = new Uint8Array(psk)
    }

    return chosenPsks[index] ?? psk
  }

  try {
    const transport = await runHandshake(wire, handshake, {
      verifyPeer: async () => verifyOnce(handshake.remoteStaticKey as Uint8Array),
      confirmsKeys: true,
      ifMissing: HUNG_UP,
      onMessage: number => { onStep(`message ${number}`) },
      onConfirmation: () => { onStep('key confirmation') },
      explain (err, message, number) {
        // With a pinned key, a refusal by `choosePsk` may only mean that this entry is for another peer. So the next entry is tried.
        if (number === 1 && (err instanceof DecryptionError || (err instanceof AuthenticationError && remoteStaticKey != null))) {
          onMisfit(message)
        }
      }
    })

    return {
      protocol: suite.name,
      role,
      transport,
      handshakeHash: handshake.handshakeHash as Uint8Array,
      localStaticKey: staticKeyPair && new Uint8Array(staticKeyPair.publicKey),
      remoteStaticKey: handshake.remoteStaticKey
    }
  } finally {
    chosenPsks.forEach(psk => psk.fill(0))
  }
}

async function verify (protocol: ChannelProtocol, key: Uint8Array): Promise<void> {
  const refusal = (reason: string, options?: ErrorOptions): Error => new AuthenticationError(
    `the peer's static key was refused: verifyRemoteKey ${reason}. Its fingerprint is ${fingerprint(protocol.suite.keyAlgorithm.name, key)}`, options
  )
  let verdict: unknown

  try {
    verdict = await protocol.verifyRemoteKey?.(new Uint8Array(key))
  } catch (cause) {
    throw refusal(`threw (${reasonOf(cause)})`, { cause })
  }

  if (verdict !== true) {
    const returned = verdict === false ? 'false' : `${typeof verdict} and not true`

    throw refusal(`returned ${returned}`)
  }
}

/** A key that the peer refused, or has another of, shows only as a hang-up or a failed decryption. */
function withKeysNamed (err: unknown, protocols: ChannelProtocol[]): unknown {
  if (!(err instanceof DecryptionError || err instanceof UnexpectedEndError)) {
    return err
  }

  const { keyAlgorithm } = protocols[0].suite

  function sentence (start: string, keys: Array<Uint8Array | undefined>): string {
    const names = [...new Set(keys.filter(key => key != null).map(key => fingerprint(keyAlgorithm.name, key)))]
    const more = names.length > MAX_NAMED_KEYS ? ` or ${names.length - MAX_NAMED_KEYS} more` : ''

    return names.length === 0 ? '' : `. ${start} ${names.slice(0, MAX_NAMED_KEYS).join(' or ')}${more}`
  }

  const own = sentence("This end's key is", protocols.map(({ staticKeyPair }) => staticKeyPair?.publicKey))
  const pinned = sentence("This end expects the peer's key to be", protocols.map(({ remoteStaticKey }) => remoteStaticKey))
  const Class = err instanceof DecryptionError ? DecryptionError : UnexpectedEndError

  return new Class(reasonOf(err) + own + pinned, 'cause' in err ? { cause: err.cause } : undefined)
}
