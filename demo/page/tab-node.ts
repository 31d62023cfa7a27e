import { circuitRelayTransport } from '@libp2p/circuit-relay-v2'
import { identify } from '@libp2p/identify'
import { webRTC } from '@libp2p/webrtc'
import { webSockets } from '@libp2p/websockets'
import { yamux } from '@libp2p/yamux'
import { multiaddr } from '@multiformats/multiaddr'
import { createLibp2p } from 'libp2p'
import { noiseHFS, postQuantumPolicy } from 'libp2p-noise-hfs'
import type { Connection, Libp2p } from '@libp2p/interface'
import type { PostQuantumPolicy } from 'libp2p-noise-hfs'

/** How long WebRTC may take to open, in each dial but the last, which has only libp2p's limit. */
const PATIENCE_MS = [1000, 1000, 1000, 1000, 2000, 3000]

export type TabNode = Libp2p<{ policy: PostQuantumPolicy }>

/** A node that another tab can find at `relay`, and then reach directly. */
export async function startTabNode (relay: string): Promise<TabNode> {
  return createLibp2p({
    addresses: { listen: [`${relay}/p2p-circuit`, '/webrtc'] },
    // Without the empty list, the transport asks public STUN servers for this machine's address.
    transports: [webSockets(), circuitRelayTransport(), webRTC({ rtcConfiguration: { iceServers: [] } })],
    connectionEncrypters: [noiseHFS()],
    streamMuxers: [yamux()],
    // In a browser, libp2p refuses loopback and plain WebSocket addresses by default.
    connectionGater: { denyDialMultiaddr: () => false },
    services: { identify: identify(), policy: postQuantumPolicy({ require: 'always' }) }
  })
}

/**
 * Dials again if WebRTC's own set-up stalls, but never once the handshake has begun.
 * In `@libp2p/webrtc` 6.0.33 the listener may close the `init` channel before the dialer
 * looks at it, and the dialer then waits in vain for it to open.
 */
export async function dialTab (node: TabNode, relay: string, peerId: string, onRedial: () => void): Promise<Connection> {
  const address = multiaddr(`${relay}/p2p-circuit/webrtc/p2p/${peerId}`)

  for (const patience of PATIENCE_MS) {
    const stalled = new AbortController()
    let timer: ReturnType<typeof setTimeout> | undefined

    try {
      return await node.dial(address, {
        signal: stalled.signal,
        onProgress ({ type }: { type: string }) {
          if (type === 'webrtc:read-ice-candidates') {
            timer = setTimeout(() => { stalled.abort() }, patience)
          } else if (type === 'webrtc:close-signaling-stream') {
            clearTimeout(timer)
          }
        }
      })
    } catch (err) {
      if (!stalled.signal.aborted) {
        throw err
      }

      onRedial()
    } finally {
      clearTimeout(timer)
    }
  }

  return node.dial(address)
}
