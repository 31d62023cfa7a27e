/**
 * @packageDocumentation
 *
 * Secure channels for any interactive Noise pattern, over Node streams, Web
 * streams and WebSockets, without libp2p.
 *
 * @example
 *
 * ```ts
 * import { createConnection } from 'node:net'
 * import { Duplex } from 'node:stream'
 * import { pipeline } from 'node:stream/promises'
 * import { connect, duplexOptions } from 'libp2p-noise-hfs/channel'
 * import { suiteFromName } from 'libp2p-noise-hfs/noise'
 *
 * declare const serverKey: Uint8Array
 *
 * const suite = await suiteFromName('Noise_hybridNK_25519+MLKEM768_ChaChaPoly_SHA256')
 * const channel = await connect(createConnection(9000, '127.0.0.1'), {
 *   protocols: [{ suite, remoteStaticKey: serverKey }]
 * })
 *
 * await pipeline(process.stdin, new Duplex(duplexOptions(channel)), process.stdout)
 * ```
 */

export {
  AbortError, AuthenticationError, DecryptionError, InvalidConfigError, InvalidUsageError, MalformedMessageError,
  NegotiationError, NoiseError, NonceExhaustedError, PeerError, ProviderError, UnexpectedEndError
} from '../errors.ts'
export { duplexOptions } from './duplex-options.ts'
export { accept, acceptor, connect } from './open.ts'
export type { Channel } from './channel.ts'
export type { ChannelDuplexOptions } from './duplex-options.ts'
export type { ChannelInit, ChannelProtocol } from './init.ts'
export type { NodeDuplex } from './node-stream.ts'
export type { ChannelWebSocket } from './web-socket.ts'
export type { WebDuplex } from './web-stream.ts'
