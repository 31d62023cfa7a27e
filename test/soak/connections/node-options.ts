import { tcp } from '@libp2p/tcp'
import { yamux } from '@libp2p/yamux'
import { noise, noiseHFS } from '../../../src/index.ts'
import { crypto } from '../options.ts'
import { PATIENCE_MS } from '../wait.ts'
import type { Libp2pOptions } from 'libp2p'

export const ECHO = '/soak/echo/1.0.0'

/** The first connection is idle until the last has opened. */
const IDLE_MS = 3_600_000

export function nodeOptions (): Omit<Libp2pOptions, 'services'> {
  return {
    transports: [tcp({ inboundSocketInactivityTimeout: IDLE_MS, outboundSocketInactivityTimeout: IDLE_MS })],
    connectionEncrypters: [noiseHFS({ crypto }), noise({ crypto })],
    streamMuxers: [yamux()],
    // The defaults would turn most of these connections away, or drop them on a busy machine.
    connectionMonitor: { enabled: false },
    connectionManager: {
      maxConnections: 1e6,
      maxIncomingPendingConnections: 1e6,
      inboundConnectionThreshold: 1e6,
      addressDialTimeout: PATIENCE_MS,
      inboundUpgradeTimeout: PATIENCE_MS,
      inboundStreamProtocolNegotiationTimeout: PATIENCE_MS,
      outboundStreamProtocolNegotiationTimeout: PATIENCE_MS
    }
  }
}
