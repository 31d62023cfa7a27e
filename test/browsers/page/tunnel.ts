// The page's end of the tunnel's tests.
import { PeerConnections } from './peer-connections.ts'
import { Peer } from './peer.ts'

export const peer = new Peer()
export const rtc = new PeerConnections(RTCPeerConnection)
