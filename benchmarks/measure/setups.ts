// What whole nodes are made of. It runs on Node and in the browser.
import { noise as stockNoise } from '@libp2p/noise'
import { tls } from '@libp2p/tls'
import { yamux } from '@libp2p/yamux'
import { noise, noiseHFS } from 'libp2p-noise-hfs'
import type { EncrypterFactory } from './peers.ts'
import type { Connection } from '@libp2p/interface'
import type { Libp2pOptions } from 'libp2p'
import type { PostQuantumPolicyInit } from 'libp2p-noise-hfs'

export interface Setup {
  name: string
  dialer: EncrypterFactory[]

  /** @default the dialer's */
  listener?: EncrypterFactory[]

  /** Whether both nodes of a pair have a policy, and so count their bytes. */
  policy?: PostQuantumPolicyInit

  /** What they must agree on. */
  protocol: string
}

export const HYBRID = '/noise-mlkem768-hfs/0.2.0'
export const STOCK: Setup = { name: 'Stock', dialer: [stockNoise()], protocol: '/noise' }
export const TLS: Setup = { name: 'TLS', dialer: [tls()], protocol: '/tls/1.0.0' }
export const OURS: Setup = { name: 'Ours', dialer: [noiseHFS(), noise()], protocol: HYBRID }

export const CONTENDERS = [STOCK, TLS, OURS]

/** What every node has. There is no discovery or routing, so it talks only to those that it is told to dial. */
export function nodeOptions (connectionEncrypters: EncrypterFactory[]): Omit<Libp2pOptions, 'services'> {
  return {
    connectionEncrypters,
    streamMuxers: [yamux()],
    connectionManager: { inboundConnectionThreshold: Number.MAX_SAFE_INTEGER },
    connectionMonitor: { enabled: false }
  }
}

export function expectEncryption ({ encryption }: Connection, { name, protocol }: Setup): void {
  if (encryption !== protocol) {
    throw new Error(`"${name}" negotiated ${encryption}, not ${protocol}`)
  }
}
