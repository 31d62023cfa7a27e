import { generateKeyPair } from '@libp2p/crypto/keys'
import { silentLogger } from './silent-logger.ts'
import type { ComponentLogger, PrivateKey, Upgrader } from '@libp2p/interface'

/** What an encrypter needs of a node. */
export interface ProbeComponents {
  privateKey: PrivateKey
  logger: ComponentLogger
  upgrader: Pick<Upgrader, 'getStreamMuxers'>
}

/** A throwaway identity. It has no muxer, since a peer opens a connection as soon as a handshake has agreed on one. */
export async function createComponents (): Promise<ProbeComponents> {
  return { privateKey: await generateKeyPair('Ed25519'), logger: silentLogger, upgrader: { getStreamMuxers: () => new Map() } }
}
