// Section numbers are those of RFC 8446.
import { equalBytes } from '@noble/curves/utils.js'
import { hexToBytes } from '@noble/hashes/utils.js'
import { GROUPS } from './groups.ts'
import type { KeyExchange } from '../../key-exchange.ts'

const CHANGE_CIPHER_SPEC = 20
const ALERT = 21
const HANDSHAKE = 22
const FATAL = 2
const SERVER_HELLO = 2
const SUPPORTED_VERSIONS = 43
const KEY_SHARE = 51
const TLS_1_3 = 0x0304

const RECORD_HEADER_LENGTH = 5
const MESSAGE_HEADER_LENGTH = 4

/** Only this value of `random` tells a HelloRetryRequest from a ServerHello (4.1.3). */
const RETRY_RANDOM = /* @__PURE__ */ hexToBytes('cf21ad74e59a6111be1d8c021e65b891c2a211167abb8c5e079e09e2c8a8339c')

/** The longest group's ServerHello is under 2 KiB, or 12 KiB with each byte in a record of its own. */
export const MAX_BYTES_READ = 16_384

/**
 * Finds the group in what a TLS 1.3 server sends, however that is split into chunks and records. It checks no
 * signature: the result is true only once the TLS handshake, which authenticates the ServerHello, has succeeded.
 *
 * It must never read another ServerHello than TLS does. So it gives up at anything unusual, also where TLS would go on.
 */
export class ServerHelloReader {
  /** Whether it has the ServerHello, or has given up. */
  done = false

  /** It stays `undefined` if the reader gave up. */
  keyExchange: KeyExchange | undefined

  /** Whether it gave up at a fatal alert, which ends the handshake. */
  sawFatalAlert = false

  #bytesRead = 0
  #header: number[] = []
  #recordType = 0
  #recordLeft = 0
  #message: number[] = []
  #retried = false

  read (chunk: Uint8Array): void {
    try {
      for (let i = 0; i < chunk.length && !this.done; i++) {
        this.#readByte(chunk[i])
      }
    } catch {
      this.done = true
    }
  }

  #readByte (byte: number): void {
    expect(++this.#bytesRead <= MAX_BYTES_READ)

    if (this.#recordLeft === 0) {
      this.#readHeaderByte(byte)

      return
    }

    this.#recordLeft--

    if (this.#recordType === HANDSHAKE) {
      this.#readMessageByte(byte)
    } else if (this.#recordType === ALERT) {
      this.sawFatalAlert = byte === FATAL
      this.done = true
    }
  }

  /** A server may follow a HelloRetryRequest with a change_cipher_spec of one byte, which means nothing (D.4). */
  #readHeaderByte (byte: number): void {
    if (this.#header.push(byte) === RECORD_HEADER_LENGTH) {
      const [type, , , high, low] = this.#header.splice(0)

      this.#recordType = type
      this.#recordLeft = high << 8 | low
      expect(type === HANDSHAKE || (type === ALERT && this.#recordLeft === 2) || (type === CHANGE_CIPHER_SPEC && this.#recordLeft === 1))
    }
  }

  #readMessageByte (byte: number): void {
    const message = this.#message

    message.push(byte)
    expect(message[0] === SERVER_HELLO)

    if (message.length === MESSAGE_HEADER_LENGTH + (message[1] << 16 | message[2] << 8 | message[3])) {
      this.#onMessage(new Fields(Uint8Array.from(message.splice(0)).subarray(MESSAGE_HEADER_LENGTH)))
    }
  }

  /** The structure is in 4.1.3. */
  #onMessage (hello: Fields): void {
    hello.take(2) // legacy_version

    if (equalBytes(hello.take(32), RETRY_RANDOM)) {
      // The group that it asks for is not yet agreed, and a server may ask only once (4.1.4).
      expect(!this.#retried)
      this.#retried = true

      return
    }

    hello.vector(1) // legacy_session_id_echo
    hello.take(3) // cipher_suite and legacy_compression_method

    const extensions = readExtensions(hello.vector(2))

    expect(hello.isEmpty && extensions.get(SUPPORTED_VERSIONS)?.uint(2) === TLS_1_3)

    const keyShare = extensions.get(KEY_SHARE)

    expect(keyShare != null)

    const group = keyShare.uint(2)

    expect(!keyShare.vector(2).isEmpty && keyShare.isEmpty)
    this.keyExchange = GROUPS.get(group)
    this.done = true
  }
}

function readExtensions (list: Fields): Map<number, Fields> {
  const extensions = new Map<number, Fields>()

  while (!list.isEmpty) {
    const type = list.uint(2)

    expect(!extensions.has(type))
    extensions.set(type, list.vector(2))
  }

  return extensions
}

/** Reads TLS's numbers and vectors (3.3, 3.4) from the front of some bytes. */
class Fields {
  #rest: Uint8Array

  constructor (bytes: Uint8Array) {
    this.#rest = bytes
  }

  get isEmpty (): boolean {
    return this.#rest.length === 0
  }

  take (length: number): Uint8Array {
    const taken = this.#rest.subarray(0, length)

    expect(taken.length === length)
    this.#rest = this.#rest.subarray(length)

    return taken
  }

  uint (length: number): number {
    return this.take(length).reduce((value, byte) => value << 8 | byte, 0)
  }

  vector (lengthOfLength: number): Fields {
    return new Fields(this.take(this.uint(lengthOfLength)))
  }
}

function expect (condition: boolean): asserts condition {
  if (!condition) {
    throw new Error('not a TLS 1.3 ServerHello')
  }
}
