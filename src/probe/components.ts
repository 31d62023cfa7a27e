import { silentLogger } from './silent-logger.ts'
import type { ComponentLogger, PrivateKey, Upgrader } from '@libp2p/interface'

/** What an encrypter needs of a node. */
export interface ProbeComponents {
  privateKey: PrivateKey
  logger: ComponentLogger
  upgrader: Pick<Upgrader, 'getStreamMuxers'>
}

/** They have no muxer, since a peer opens a connection as soon as a handshake has agreed on one. */
export function createComponents (privateKey: PrivateKey): ProbeComponents {
  return { privateKey, logger: silentLogger, upgrader: { getStreamMuxers: () => new Map() } }
}
