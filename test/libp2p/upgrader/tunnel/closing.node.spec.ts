import { yamux } from '@libp2p/yamux'
import { expect } from 'aegir/chai'
import { noiseHFS, postQuantumPolicy } from '../../../../src/index.ts'
import { startNode, stopAll } from '../../../fixtures/nodes.ts'
import { hold, overWebRTC, overWebRTCDirect, pathTo } from '../../../fixtures/transports.ts'
import { expectEnded, expectReceived, openEnds, testEndings, write } from './endings.ts'
import type { End } from './endings.ts'

for (const [transport, over] of [['/webrtc', overWebRTC], ['/webrtc-direct', overWebRTCDirect]] as const) {
  describe(`the end of a tunnel over ${transport}`, () => {
    afterEach(stopAll)
    testEndings(over)

    for (const [first, second] of [['dialer', 'listener'], ['listener', 'dialer']] as const) {
      it(`delivers what the ${first} wrote just before it stopped`, async () => {
        const ends = await openEnds(await over())

        await write(ends[first], 1_000_000)
        await ends[first].node.stop()
        await expectReceived(ends[second], 1_000_000)
        await expectEnded(ends.dialer, ends.listener)
      })
    }
  })
}

describe('the end of a tunnel on a transport whose muxer writes to its connection', () => {
  afterEach(stopAll)

  testEndings(async () => {
    const dialer = await startNode([noiseHFS()], { services: { policy: postQuantumPolicy({ require: 'always' }) } })
    const listener = await startNode([noiseHFS()])

    for (const [node, method, { peerId }] of [[dialer, 'upgradeOutbound', listener], [listener, 'upgradeInbound', dialer]] as const) {
      const { upgrader } = (node as any).components
      const upgrade = upgrader[method].bind(upgrader)

      upgrader[method] = (outer: any, options: any) => upgrade(outer, { ...options, skipEncryption: true, remotePeer: peerId, muxerFactory: yamux()() })
    }

    return { dialer, listener, address: listener.getMultiaddrs()[0] }
  })
})

describe('the end of a tunnel on a bad path', () => {
  afterEach(stopAll)

  async function openPath (): Promise<any> {
    const pair = await overWebRTCDirect()
    const path = await pathTo(pair.address)

    return { path, ...await openEnds({ ...pair, address: path.address }) }
  }

  const endings: Record<string, (end: End) => Promise<unknown>> = {
    closed: async ({ connection }) => connection.close(),
    'hung up': async ({ node, connection }) => node.hangUp(connection.remotePeer),
    stopped: async ({ node }) => node.stop()
  }

  for (const [how, end] of Object.entries(endings)) {
    it(`goes on delivering after the dialer has ${how}`, async () => {
      const { path, dialer, listener } = await openPath()
      const release = hold(path, 'dialer')

      await write(dialer, 200_000)
      await end(dialer)
      await dialer.received
      expect(dialer.closes).to.have.length(1)

      release()
      await expectReceived(listener, 200_000)
      await expectEnded(dialer, listener)
    })
  }

  it('goes on delivering while the listener stops', async () => {
    const { path, dialer, listener } = await openPath()

    listener.connection.addEventListener('close', hold(path, 'listener'))
    await write(listener, 200_000)
    await listener.node.stop()
    await expectReceived(dialer, 200_000)
  })

  it('closes the peer connection in the end, if the peer is gone', async () => {
    const { path, dialer } = await openPath()

    hold(path, 'dialer')
    await dialer.connection.close()
    await new Promise(resolve => setTimeout(resolve, 5000))
    await expectEnded(dialer)
  })
})
