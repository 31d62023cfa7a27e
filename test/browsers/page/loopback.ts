// Keeps a page's WebRTC on loopback. It is a script of its own, since it must run before libp2p loads.
import { repeatInitChannelEvents } from '../../fixtures/webrtc-races.ts'

const LOOPBACK = '127.0.0.1'

// Chromium has a wildcard socket, which it names by the address of the default route.
const SIGNALLED = navigator.userAgent.includes('Chrome/') ? / udp \d+ [\d.]+ /i : / udp \d+ 127\.0\.0\.1 /i

class LoopbackPeerConnection extends RTCPeerConnection {
  constructor (configuration?: RTCConfiguration) {
    // libp2p's default is a list of public STUN servers.
    super({ ...configuration, iceServers: [] })

    this.addEventListener('icecandidate', event => {
      const { candidate } = event

      if (candidate != null && SIGNALLED.test(candidate.candidate)) {
        const json = { ...candidate.toJSON(), candidate: candidate.candidate.replace(/(\d+\.){3}\d+/, LOOPBACK) }

        // This is what libp2p sends.
        candidate.toJSON = () => json
      } else {
        event.stopImmediatePropagation()
      }
    })
  }
}

repeatInitChannelEvents(RTCPeerConnection)
Object.assign(globalThis, { RTCPeerConnection: LoopbackPeerConnection })
