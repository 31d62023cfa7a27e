import { publicKeyFromProtobuf, publicKeyToProtobuf } from '@libp2p/crypto/keys'
import { AbortError } from '@libp2p/interface'
import { peerIdFromPublicKey } from '@libp2p/peer-id'
import { lpStream } from '@libp2p/utils'
import { reader, writer } from 'protons-runtime'
import { confirm } from './confirm.ts'
import { RefusalError } from './handshake.ts'
import { MAX_BUFFERED_BYTES } from './negotiate.ts'
import { PLAINTEXT_PROTOCOL } from './protocols.ts'
import type { Handshaker } from './handshake.ts'
import type { PeerId } from '@libp2p/interface'

// The tags of the message `Exchange`, in plaintext/README.md of libp2p/specs.
const ID = 1 << 3 | 2
const PUBLIC_KEY = 2 << 3 | 2

/** Each end sends its public key, and that is all. */
export const plaintextHandshaker: Handshaker = async (connection, { privateKey: { publicKey }, signal }) => {
  const messages = lpStream(connection, { maxDataLength: MAX_BUFFERED_BYTES, maxBufferSize: MAX_BUFFERED_BYTES })
  const exchange = writer().uint32(ID).bytes(publicKey.toMultihash().bytes).uint32(PUBLIC_KEY).bytes(publicKeyToProtobuf(publicKey))
  const started = performance.now()
  let peerId

  try {
    await messages.write(exchange.finish(), { signal })
    peerId = peerIdIn((await messages.read({ signal })).subarray())
  } catch (cause) {
    if (signal.aborted) {
      throw new AbortError()
    }

    throw connection.status === 'open'
      ? new Error(`${PLAINTEXT_PROTOCOL} handshake failed: the peer sent no public key`, { cause })
      : new RefusalError(`${PLAINTEXT_PROTOCOL} handshake failed: the peer hung up`, { cause })
  }

  return confirm(messages.unwrap(), {
    protocol: PLAINTEXT_PROTOCOL,
    peerId,
    keyExchange: undefined,
    muxers: [],
    signedProtocols: undefined,
    milliseconds: performance.now() - started,
    confirmed: false
  })
}

function peerIdIn (exchange: Uint8Array): PeerId {
  const input = reader(exchange)

  while (input.uint32() !== PUBLIC_KEY) {
    input.bytes()
  }

  return peerIdFromPublicKey(publicKeyFromProtobuf(input.bytes()))
}
