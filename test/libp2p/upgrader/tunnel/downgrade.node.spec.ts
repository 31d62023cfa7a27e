import { generateKeyPair } from '@libp2p/crypto/keys'
import { noise as stockNoise } from '@libp2p/noise'
import { expect } from 'aegir/chai'
import { noise, noiseHFS } from '../../../../src/index.ts'
import { failureOf, until } from '../../../fixtures/async.ts'
import { HYBRID, expectEcho, stopAll } from '../../../fixtures/nodes.ts'
import { acceptedBy, copyOf, hold, overWebRTCDirect, pathTo, recordNative } from '../../../fixtures/transports.ts'
import { onUpgrade } from '../../../fixtures/upgrades.ts'
import type { TestNode } from '../../../fixtures/nodes.ts'
import type { Pair } from '../../../fixtures/transports.ts'

const HEADER = '\x13/multistream/1.0.0\n'
const PROPOSAL = `${HEADER}\x14/noise-tunnel/1.0.0\n`

/** Takes the node's upgrade out of libp2p's hands, and gives `script` the transport's muxer. */
function play (node: TestNode, script: (muxer: any, outer: any) => unknown): void {
  onUpgrade(node, async (outer, { muxerFactory }) => {
    await script(muxerFactory.createStreamMuxer(outer), outer)
    await new Promise(resolve => outer.addEventListener('close', resolve))
    throw new Error('the script has ended')
  })
}

/** Resolves to the dial's error, once both peer connections have closed and neither application has seen a thing. */
async function expectNoConnection ({ dialer, listener, address }: Pair, timeout = 5000): Promise<Error> {
  const records = [recordNative(dialer), recordNative(listener)]
  const failure = await failureOf(dialer.dial(address, { signal: AbortSignal.timeout(timeout) }))

  await until(() => records.every(({ outers }) => outers[0]?.peerConnection.connectionState === 'closed'))
  expect([dialer.seen, listener.seen]).to.deep.equal([[], []])

  return failure
}

/** An encrypter that signs with another identity than the node's. */
async function impostor (): Promise<any> {
  const privateKey = await generateKeyPair('Ed25519')

  return (components: any) => noiseHFS()(copyOf(components, privateKey))
}

function unchecking (components: any): any {
  const inner = noiseHFS()(components)

  return { protocol: HYBRID, secureInbound: async (stream: any) => inner.secureInbound(stream), secureOutbound: async (stream: any) => inner.secureOutbound(stream) }
}

describe('a tunnel that someone tries to downgrade', () => {
  afterEach(stopAll)

  for (const [how, checker] of [['', noiseHFS()], [', even if a wrapper drops the expected peer', unchecking]] as const) {
    it(`refuses a listener whose identity inside is another${how}`, async () => {
      const { dialer, address } = await overWebRTCDirect({ encrypters: [checker] }, { encrypters: [await impostor()] })

      // The address names no peer, so only the transport's own handshake says who is expected.
      expect(await failureOf(dialer.dial(address.decapsulateCode(421)))).to.have.property('name', 'UnexpectedPeerError')
      expect(dialer.seen).to.deep.equal([])
    })

    it(`refuses a dialer whose identity inside is another${how}`, async () => {
      const { dialer, listener, address } = await overWebRTCDirect({ encrypters: [await impostor()] }, { encrypters: [checker] })
      const { outers } = recordNative(listener)

      await failureOf(dialer.dial(address).then(expectEcho))
      await until(() => /expected peer .*, but .* answered/.test(outers[0].error?.message))
      expect(listener.seen).to.deep.equal([])
    })
  }

  it('is not native after a failed handshake', async () => {
    const pair = await overWebRTCDirect({ encrypters: [noiseHFS(), noise()] }, { encrypters: [noiseHFS({ prologueBytes: Uint8Array.of(1) })] })

    expect(await expectNoConnection(pair)).to.have.property('message').that.matches(/^could not open a tunnel: .*same prologue/)
  })

  it('runs no classical encrypter inside', async () => {
    const pair = await overWebRTCDirect({ encrypters: [stockNoise()] })
    let answer = ''

    play(pair.dialer, async (muxer, outer) => {
      const stream = await muxer.createStream()

      stream.addEventListener('message', ({ data }: any) => { answer += Buffer.from(data.subarray()).toString() })
      stream.send(Buffer.from(`${PROPOSAL}${HEADER}\x07/noise\n`))
      await until(() => answer.length > (PROPOSAL + HEADER).length)
      setTimeout(() => outer.abort(new Error('done')))
    })
    await expectNoConnection(pair)
    expect(answer).to.equal(`${PROPOSAL}${HEADER}\x03na\n`)
  })

  const listeners: Record<string, [(stream: any) => unknown, RegExp]> = {
    'is silent': [() => {}, /aborted/],
    'resets each stream': [stream => stream.addEventListener('message', () => stream.abort(new Error('no'))), /hung up before it answered/],
    'closes each stream': [stream => stream.close().catch(() => {}), /hung up before it answered/],
    'answers something else': [stream => stream.send(Buffer.from(`${HEADER}\x03no\n`)), /neither an echo nor a refusal/],
    'accepts, and then is silent': [stream => stream.send(Buffer.from(`${PROPOSAL}${HEADER}\x1a${HYBRID}\n`)), /aborted/]
  }

  for (const [what, [onStream, reason]] of Object.entries(listeners)) {
    it(`is not native with a listener that ${what}, and opens a stream of its own`, async () => {
      const pair = await overWebRTCDirect({}, { encrypters: [stockNoise()] })

      play(pair.listener, async muxer => {
        muxer.addEventListener('stream', ({ detail }: any) => onStream(detail))
        ;(await muxer.createStream()).send(Buffer.from(`${HEADER}\x11/test/echo/1.0.0\n`))
      })
      expect(await expectNoConnection(pair, 1500)).to.have.property('message').that.matches(reason)
    })
  }

  /** Holds back the dialer's packets from the start of its upgrade, until `release` is called. */
  async function holdDialer (pair: Pair): Promise<{ pair: Pair, release(): void }> {
    const path = await pathTo(pair.address)
    let release = (): void => {}

    onUpgrade(pair.dialer, () => { release = hold(path, 'dialer') })

    return { pair: { ...pair, address: path.address }, release: () => { release() } }
  }

  it('is still made if the dialer\'s packets are held back past the listener\'s wait', async () => {
    const { pair, release } = await holdDialer(await overWebRTCDirect())
    const { opened } = recordNative(pair.listener)
    const dialing = pair.dialer.dial(pair.address)

    await until(() => opened.length > 0)
    await new Promise(resolve => setTimeout(resolve, 1000))
    expect(pair.listener.seen).to.deep.equal([])
    release()

    await expectEcho(await dialing)
    expect([(await dialing).encryption, (await acceptedBy(pair.listener)).encryption]).to.deep.equal([HYBRID, HYBRID])
  })

  it('fails at both ends if they are held back past the listener\'s time-out', async () => {
    const { pair, release } = await holdDialer(await overWebRTCDirect({}, { connectionManager: { inboundUpgradeTimeout: 1500 } }))
    const { outers } = recordNative(pair.listener)

    void until(() => outers[0]?.error?.name === 'AbortError').then(release)
    expect(await expectNoConnection(pair)).to.have.property('message').that.matches(/^could not open a tunnel/)
  })

  it('closes the channels that never opened, which can keep Node from exiting', async () => {
    const { pair } = await holdDialer(await overWebRTCDirect())
    const { opened } = recordNative(pair.dialer)
    const giveUp = new AbortController()
    const failure = failureOf(pair.dialer.dial(pair.address, { signal: giveUp.signal }))
    const closed = new Set()

    await until(() => opened.length === 2)

    for (const { channel } of opened) {
      const close = channel.close.bind(channel)

      expect(channel.readyState).to.equal('connecting')
      channel.close = () => { closed.add(channel); close() }
    }

    giveUp.abort()
    await failure
    await until(() => closed.size === 2)
  })

  it('gives the application no stream that the peer opens beside it', async () => {
    const pair = await overWebRTCDirect()
    let muxer: any

    onUpgrade(pair.dialer, (_, { muxerFactory }) => {
      const create = muxerFactory.createStreamMuxer.bind(muxerFactory)

      muxerFactory.createStreamMuxer = (outer: any) => (muxer = create(outer))
    })

    const connection = await pair.dialer.dial(pair.address)

    await acceptedBy(pair.listener)

    const beside = await muxer.createStream()

    beside.send(Buffer.from(`${HEADER}\x11/test/echo/1.0.0\n`))
    await until(() => beside.status !== 'open')
    expect(beside.readBufferLength).to.equal(0)
    expect(pair.listener.seen).to.not.include('stream')
    await expectEcho(connection)
  })
})

describe('libp2p\'s limits and gaters, with a tunnel', () => {
  afterEach(stopAll)

  const GATES = ['InboundConnection', 'InboundEncryptedConnection', 'InboundUpgradedConnection', 'OutboundConnection', 'OutboundEncryptedConnection', 'OutboundUpgradedConnection']

  for (const tunnel of [true, false]) {
    it(`apply once to a connection that is ${tunnel ? 'tunnelled' : 'declined'}`, async () => {
      const asked: string[] = []
      const connectionGater = Object.fromEntries(GATES.map(gate => [`deny${gate}`, () => asked.push(gate) < 0]))
      const party = { connectionGater, connectionManager: { inboundConnectionThreshold: 1, maxIncomingPendingConnections: 1 } }
      const { dialer, listener, address } = await overWebRTCDirect(party, { ...party, encrypters: [noiseHFS(tunnel ? {} : { protocol: '/other' })] })

      await expectEcho(await dialer.dial(address))
      expect(asked.sort()).to.deep.equal(GATES)
      expect(listener.seen).to.deep.equal(['peer:connect', 'connection:open', 'stream'])
      expect((listener as any).components.connectionManager.incomingPendingConnections).to.equal(0)
    })
  }

  for (const gate of ['InboundConnection', 'OutboundConnection']) {
    it(`let deny${gate} refuse before any stream is opened or read`, async () => {
      const party = { connectionGater: { [`deny${gate}`]: () => true } }
      const pair = await overWebRTCDirect(party, party)

      await failureOf(pair.dialer.dial(pair.address))
      expect([pair.dialer.seen, pair.listener.seen]).to.deep.equal([[], []])
      expect(pair.listener.counts.libp2p_noise_xxhandshake_successes_total ?? 0).to.equal(0)
    })
  }

  it('leave no peer connection when a gater refuses a tunnel that is made', async () => {
    const pair = await overWebRTCDirect({ connectionGater: { denyOutboundUpgradedConnection: () => true } })
    const records = [recordNative(pair.dialer), recordNative(pair.listener)]

    expect(await failureOf(pair.dialer.dial(pair.address))).to.have.property('name', 'ConnectionInterceptedError')
    await until(() => records.every(({ outers }) => outers[0].peerConnection.connectionState === 'closed'))
    await until(() => pair.listener.getConnections().length === 0)
  })

  const floods: Record<string, (stream: any) => void> = {
    'behind a question': stream => stream.send(Buffer.concat([Buffer.from(`${HEADER}\x19/noise-tunnel/1.0.0/none\n`), Buffer.alloc(3_000_000)])),
    'in a message that never ends': ({ channel }) => {
      // The length 4,000,000, as a varint.
      channel.send(Uint8Array.of(0x80, 0x92, 0xf4, 0x01))

      for (let i = 0; i < 200; i++) {
        channel.send(new Uint8Array(16_000))
      }
    }
  }

  for (const [where, flood] of Object.entries(floods)) {
    it(`are joined by a limit on the bytes that a pending dialer can park ${where}`, async () => {
      const pair = await overWebRTCDirect({ encrypters: [stockNoise()] })
      const { promise, resolve } = Promise.withResolvers<any>()

      play(pair.dialer, muxer => { muxer.addEventListener('stream', () => {}); resolve(muxer) })
      pair.dialer.dial(pair.address).catch(() => {})

      const muxer = await promise
      const streams = [await muxer.createStream(), await muxer.createStream(), await muxer.createStream()]

      await until(() => streams.every(({ channel }) => channel.readyState === 'open'))
      streams.forEach(flood)
      await until(() => streams.some(({ status }) => status !== 'open'))
      expect([muxer.status, pair.listener.seen]).to.deep.equal(['open', []])
    })
  }

  it('count a silent dialer as pending until the time-out drops it', async () => {
    const pair = await overWebRTCDirect({ encrypters: [stockNoise()] }, { connectionManager: { inboundUpgradeTimeout: 1500 } })
    const pending = (): number => (pair.listener as any).components.connectionManager.incomingPendingConnections
    const { outers } = recordNative(pair.listener)

    play(pair.dialer, muxer => muxer.addEventListener('stream', () => {}))
    await Promise.all([until(() => pending() === 1), expectNoConnection(pair)])
    expect(pending()).to.equal(0)
    expect(outers[0].error.message).to.include('could not open a tunnel: it was aborted')
  })
})
