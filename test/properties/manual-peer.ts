import { generateKeyPair } from '@libp2p/crypto/keys'
import { LocalIdentity } from '../../src/libp2p/handshake/identity.ts'
import { STANDARD_SUITES } from '../../src/libp2p/protocols.ts'
import { HandshakeState, suiteFromName } from '../../src/noise.ts'
import { concat, framed } from '../fixtures/bytes.ts'
import { encodePayload } from '../fixtures/payload.ts'
import type { KeyPair, Payload, Role, Suite, TransportState } from '../../src/noise.ts'

export interface ManualKeys {
  suite: Suite
  staticKeyPair: KeyPair
  identity: LocalIdentity
  /** What an honest peer sends in its handshake. */
  payload: Uint8Array
}

export async function manualKeys (protocol: string): Promise<ManualKeys> {
  const suite = await suiteFromName(STANDARD_SUITES.get(protocol) as string)
  const staticKeyPair = await suite.keyAlgorithm.generateKeyPair()
  const identity = await LocalIdentity.create(await generateKeyPair('Ed25519'), staticKeyPair.publicKey)
  const { identityKey, identitySig } = identity

  return { suite, staticKeyPair, identity, payload: encodePayload({ identityKey, identitySig, webtransportCerthashes: [], streamMuxers: [], securityProtocols: [] }) }
}

/** An encrypter's peer on the bare engine. It has no stream, so its caller decides what arrives and when. */
export class ManualPeer {
  readonly #state: HandshakeState
  readonly #payload: Payload
  #transport: TransportState | undefined
  #input: Uint8Array = new Uint8Array(0)
  #wake: (() => void) | undefined
  #messages = 0

  constructor (keys: ManualKeys, role: Role, payload: Payload = keys.payload) {
    this.#state = new HandshakeState(keys.suite, { role, staticKeyPair: keys.staticKeyPair })
    this.#payload = payload
  }

  /** Whether it has its transport keys. */
  get ready (): boolean {
    return this.#transport != null
  }

  /** Whether it has stopped working, for want of input or for good. A provider may take real time. */
  get idle (): boolean {
    return this.ready || this.#wake != null || this.#state.next === 'failed'
  }

  /** Takes bytes that the encrypter wrote. */
  receive (chunk: Uint8Array): void {
    this.#input = concat([this.#input, chunk])
    this.#wake?.()
    this.#wake = undefined
  }

  /** Awaits the encrypter's message if one is due, and returns its own next one, framed. It is empty after the last. */
  async advance (): Promise<Uint8Array> {
    let frame: Uint8Array = new Uint8Array(0)

    while (this.#state.next === 'read') {
      const message = this.#nextMessage()

      if (message == null) {
        await new Promise<void>(resolve => { this.#wake = resolve })
      } else {
        await this.#state.readMessage(message)
        this.#messages++
      }
    }

    if (this.#state.next === 'write') {
      frame = framed(await this.#state.writeMessage(this.#messages++ === 0 ? undefined : this.#payload))
    }

    if (this.#state.next === 'done') {
      this.#transport ??= this.#state.split()
    }

    return frame
  }

  /** One transport frame. */
  seal (plaintext: Uint8Array): Uint8Array {
    return framed((this.#transport as TransportState).encrypt(plaintext))
  }

  /** The plaintext of the whole frames that have come since the last call. */
  open (): Uint8Array {
    const parts = []

    for (let message; this.#transport != null && (message = this.#nextMessage()) != null;) {
      parts.push(this.#transport.decrypt(message))
    }

    return concat(parts)
  }

  destroy (): void {
    this.#state.destroy()
    this.#transport?.destroy()
  }

  #nextMessage (): Uint8Array | undefined {
    const input = this.#input
    const end = 2 + input[0] * 256 + input[1]

    if (input.length < 2 || input.length < end) {
      return undefined
    }

    this.#input = input.subarray(end)

    return input.subarray(2, end)
  }
}
