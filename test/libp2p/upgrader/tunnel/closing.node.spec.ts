import { once } from 'node:events'
import { setTimeout as sleep } from 'node:timers/promises'
import { tcp } from '@libp2p/tcp'
import { webRTCDirect } from '@libp2p/webrtc'
import { yamux } from '@libp2p/yamux'
import { expect } from 'aegir/chai'
import { noiseHFS, postQuantumPolicy } from '../../../../src/index.ts'
import { attemptOfConnection } from '../../../../src/libp2p/attempt.ts'
import { failureOf, until } from '../../../fixtures/async.ts'
import { expectEcho, startNode, stopAll } from '../../../fixtures/nodes.ts'
import { LOOPBACK_ONLY, hold, overWebRTC, overWebRTCDirect, pathTo, startParty } from '../../../fixtures/transports.ts'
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

  it('goes on delivering a finished stream, though another makes the close time out', async () => {
    const { path, dialer, listener } = await openPath()
    const stuck = await dialer.connection.newStream('/test/echo/1.0.0')
    const release = hold(path, 'dialer')

    await write(dialer, 100_000)
    stuck.send(new Uint8Array(1_000_000))
    await dialer.node.hangUp(listener.node.peerId)
    expect(dialer.connection.status).to.equal('aborted')

    release()
    await expectReceived(listener, 100_000)
  })

  it('takes no stream from a peer that goes on after it was hung up on', async () => {
    const { dialer, listener } = await openPath()
    const { muxer } = dialer.connection
    let lateStreams = 0
    const tunnel: any = attemptOfConnection(dialer.connection).transport

    // The dialer ignores the close. And yamux goes on accepting streams if the peer was the first to say Go Away.
    muxer.onData = tunnel.onRemoteCloseWrite = () => {}
    muxer.sendFrame({ type: 3, flag: 0, streamID: 0, length: 0 })
    await until(() => listener.connection.muxer.status === 'closed')
    await listener.node.hangUp(dialer.node.peerId)
    listener.connection.muxer.addEventListener('stream', () => lateStreams++)

    const late = await muxer.createStream()
    const arrived = once(attemptOfConnection(listener.connection).transport as any, 'message')

    late.send(Buffer.from('\x13/multistream/1.0.0\n\x11/test/echo/1.0.0\n'))
    await arrived
    await sleep(100)
    expect(lateStreams).to.equal(0)
  })

  it('admits nobody while the node waits for it to stop', async () => {
    const transports = [tcp(), webRTCDirect({ rtcConfiguration: LOOPBACK_ONLY })]
    const listener = await startParty({}, transports, ['/ip4/127.0.0.1/tcp/0'])
    const [address] = listener.getMultiaddrs()
    const pair = await overWebRTCDirect()
    const path = await pathTo(pair.address)

    await listener.dial(path.address)
    hold(path, 'dialer')

    const stopping = listener.stop()

    await until(() => listener.getConnections().length === 0)
    await failureOf((await startNode([noiseHFS()])).dial(address).then(expectEcho))
    expect(listener.status).to.equal('stopping')
    await stopping

    await listener.start()
    await expectEcho(await listener.dial(pair.address))
  })

  it('goes on delivering while the listener stops', async () => {
    const { path, dialer, listener } = await openPath()

    listener.connection.addEventListener('close', hold(path, 'listener'))
    await write(listener, 200_000)
    await listener.node.stop()
    await expectReceived(dialer, 200_000)
  })

  it('goes on delivering though the closed muxer takes a late pong for a fault', async () => {
    const { path, dialer, listener } = await openPath()
    const release = hold(path, 'listener')

    await write(listener, 200_000)

    const closing = listener.connection.close()

    await until(() => listener.connection.status !== 'open')
    dialer.connection.muxer.sendFrame({ type: 2, flag: 2, streamID: 0, length: 99 })
    await closing
    release()
    await expectReceived(dialer, 200_000)
  })

  it('closes the peer connection in the end, if the peer is gone', async () => {
    const { path, dialer } = await openPath()

    hold(path, 'dialer')
    await dialer.connection.close()
    await sleep(5000)
    await expectEnded(dialer)
  })
})
