import { setImmediate, setTimeout } from 'node:timers/promises'
import { noise as stockNoise } from '@libp2p/noise'
import { generateKey, preSharedKey } from '@libp2p/pnet'
import { tls } from '@libp2p/tls'
import { webSockets } from '@libp2p/websockets'
import { expect } from 'aegir/chai'
import { noise, noiseHFS, postQuantumPolicy, securityOf } from '../../../../src/index.ts'
import { createAttempt } from '../../../../src/libp2p/attempt.ts'
import { watchTls } from '../../../../src/libp2p/upgrader/tls/watch.ts'
import { failureOf, until } from '../../../fixtures/async.ts'
import { alteringRelay, link, startNode, stopAll } from '../../../fixtures/nodes.ts'
import { pipe } from '../../../fixtures/pipe.ts'
import { helloRetryRequest, keyShare, record, serverHello, split, version } from '../../../fixtures/server-hello.ts'
import { tap } from '../../../fixtures/tap.ts'
import { TLS, classicalTls, tlsWith } from '../../../fixtures/tls.ts'
import { guardedNode, knownTo } from '../../policy/guarded-node.ts'
import type { TestNode } from '../../../fixtures/nodes.ts'
import type { Multiaddr } from '@multiformats/multiaddr'

const HYBRID_TLS = { postQuantum: true, keyExchange: 'X25519MLKEM768' }
const RETRY_RANDOM = Buffer.from(helloRetryRequest(0).subarray(6, 38))

/** What the dialer and the listener say at `connection:open`. */
async function verdicts (dialer: TestNode, listener: TestNode, address?: Multiaddr): Promise<unknown[]> {
  const said: unknown[] = []

  for (const [index, node] of [dialer, listener].entries()) {
    node.addEventListener('connection:open', ({ detail }) => { said[index] = securityOf(detail) }, { once: true })
  }

  expect(await link(dialer, listener, address)).to.equal(TLS)

  return said
}

describe('a TLS connection\'s key exchange', () => {
  afterEach(stopAll)

  for (const [keyExchange, postQuantum] of Object.entries({
    X25519MLKEM768: true,
    SecP256r1MLKEM768: true,
    SecP384r1MLKEM1024: true,
    MLKEM512: true,
    MLKEM768: true,
    MLKEM1024: true,
    X25519: false,
    X448: false,
    'P-256': false,
    'P-384': false,
    'P-521': false,
    brainpoolP256r1tls13: false,
    brainpoolP384r1tls13: false,
    brainpoolP512r1tls13: false,
    ffdhe2048: false,
    ffdhe3072: false,
    ffdhe4096: false,
    ffdhe6144: false,
    ffdhe8192: false
  })) {
    it(`is ${keyExchange} at both ends when OpenSSL is told to use that`, async () => {
      const [dialer, listener] = [await startNode([tlsWith(keyExchange), noise()]), await startNode([tlsWith(keyExchange), noise()])]

      expect(await verdicts(dialer, listener)).to.deep.equal([{ postQuantum, keyExchange }, { postQuantum, keyExchange }])
    })
  }

  for (const [offered, keyExchange, postQuantum] of [['X25519:X25519MLKEM768', 'X25519MLKEM768', true], ['X25519MLKEM768:P-256', 'P-256', false]] as const) {
    it(`is ${keyExchange} after a HelloRetryRequest, in any chunks`, async () => {
      const [dialer, listener] = [await startNode([tlsWith(offered), noise()]), await startNode([tlsWith(keyExchange), noise()])]

      for (const size of [1, 7, 100_000]) {
        const { address, down } = await tap(listener, chunk => split(chunk, [size]))

        expect(await verdicts(dialer, listener, address)).to.deep.equal([{ postQuantum, keyExchange }, { postQuantum, keyExchange }])
        expect(Buffer.concat(down).includes(RETRY_RANDOM)).to.equal(true)
      }
    })
  }

  it('is read when the path splits the ServerHello into records of one byte', async () => {
    const [dialer, listener] = [await guardedNode({ require: 'always' }), await startNode([tls(), noise()])]
    const { address } = await tap(listener, chunk => {
      const end = 5 + chunk.readUInt16BE(3)

      return [Buffer.concat([...split(chunk.subarray(5, end), [1]).map(byte => record(byte)), chunk.subarray(end)])]
    })

    expect(await verdicts(dialer, listener, address)).to.deep.equal([HYBRID_TLS, HYBRID_TLS])
  })

  it('is read over a WebSocket, behind pnet, and through a program\'s wrapper', async () => {
    const psk = new Uint8Array(95)
    const wrapped = (components: any): any => {
      const inner = tls()(components)

      return { protocol: TLS, secureInbound: async (stream: any) => inner.secureInbound(stream), secureOutbound: async (stream: any) => inner.secureOutbound(stream) }
    }

    generateKey(psk)

    for (const [encrypter, options] of [
      [tls(), { addresses: { listen: ['/ip4/127.0.0.1/tcp/0/ws'] }, transports: [webSockets()] }],
      [tls(), { connectionProtector: preSharedKey({ psk }) }],
      [wrapped, {}]
    ] as any[]) {
      expect(await verdicts(await startNode([encrypter, noise()], options), await startNode([encrypter, noise()], options))).to.deep.equal([HYBRID_TLS, HYBRID_TLS])
    }
  })

  it('can\'t be made post-quantum by a ServerHello that the path adds', async () => {
    const [dialer, listener] = [await guardedNode({ require: 'always' }), await startNode([classicalTls()])]
    const { address } = await tap(listener, chunk => [record(serverHello([version(), keyShare(0x11ec, 1120)])), chunk])

    await failureOf(dialer.dial(address))
    expect([dialer.seen, await knownTo(dialer)]).to.deep.equal([[], []])
  })

  it('is unverified if the path adds what TLS ignores and we don\'t read, and then no option admits it', async () => {
    const listener = await startNode([classicalTls(), noise()])
    const { address } = await tap(listener, chunk => [record(new Uint8Array(4)), chunk])
    const guarded = await guardedNode({ require: 'always', postQuantumProtocols: [TLS] })

    expect((await verdicts(await startNode([tls(), noise()]), listener, address))[0]).to.deep.equal({ postQuantum: false, keyExchange: undefined })
    expect((await failureOf(guarded.dial(address))).message).to.include(`refused ${TLS}`).and.include('its key exchange is unverified')
  })

  it('is unverified if the server speaks first, since TLS may not have got those bytes', async () => {
    const [client, server] = pipe()
    const attempt = createAttempt('outbound', client, TLS)

    client.addEventListener('message', () => {})

    await watchTls(client, 'client', attempt, async () => {
      server.send(record(serverHello([version(), keyShare(0x11ec)])))
      await setImmediate()
      client.send(Uint8Array.of(22))
    })

    expect(attempt.keyExchange).to.equal(undefined)
  })
})

describe('a policy and TLS', () => {
  afterEach(stopAll)

  it('admits and marks a peer with a hybrid group, in both directions', async () => {
    const node = await guardedNode({ require: 'always' })
    const [listener, dialer] = [await startNode([tls()]), await startNode([tls()])]

    expect([await link(node, listener), await link(dialer, node)]).to.deep.equal([TLS, TLS])
    expect(await knownTo(node)).to.deep.equal([`${listener.peerId}`, `${dialer.peerId}`])
    expect((await node.services.policy.report()).classicalPeers).to.be.empty()
  })

  it('refuses a classical server before it has sent its certificate, however long the rule takes', async () => {
    const listener = await startNode([classicalTls()])

    for (const require of ['always', async () => setTimeout(100, true)] as const) {
      const node = await guardedNode({ require })
      const { address, up } = await tap(listener)

      expect((await failureOf(node.dial(address))).message).to.include(`refused ${TLS} with ${listener.peerId}`)
      await setTimeout(50)

      const sent = Buffer.concat(up)
      const afterProposal = sent.subarray(sent.indexOf(`${TLS}\n`) + TLS.length + 1)

      expect(afterProposal, 'the ClientHello alone').to.have.lengthOf(5 + afterProposal.readUInt16BE(3))
      expect([node.refusals.length, listener.seen]).to.deep.equal([1, []])
    }
  })

  it('refuses a classical client before its dial resolves, so that it sends no data', async () => {
    const [node, dialer] = [await guardedNode({ require: 'always' }), await startNode([classicalTls()])]

    await failureOf(dialer.dial(node.getMultiaddrs()))
    await until(() => node.refusals.length > 0)

    expect(node.refusals).to.have.lengthOf(1)
    expect([...node.seen, ...dialer.seen]).to.be.empty()
  })

  it('leaves a handshake with no group in common to fail with TLS\'s own error, and reports no refusal', async () => {
    const [node, other] = [await guardedNode({ require: 'always' }), await startNode([tlsWith('brainpoolP256r1tls13')])]
    const { address } = await tap(await startNode([tls()]), () => [record(Uint8Array.of(2, 40), 21)])

    expect((await failureOf(node.dial(address))).message).to.include('alert handshake failure')
    await failureOf(other.dial(node.getMultiaddrs(), { signal: AbortSignal.timeout(2000) }))
    expect([node.refusals, node.seen]).to.deep.equal([[], []])
  })

  it('lets a classical handshake go on, whole, once a slow rule has allowed it', async () => {
    const [node, other] = [await guardedNode({ require: async () => setTimeout(100, false) }), await startNode([classicalTls()])]

    expect([await link(node, other), await link(other, node)]).to.deep.equal([TLS, TLS])
    expect(await knownTo(node)).to.be.empty()
  })

  it('lets a peer that dials /noise first keep dialing in, with a rule for outbound connections alone', async () => {
    const node = await guardedNode({ require: (_, { known, direction }) => known && direction === 'outbound' })
    const peer = await startNode([stockNoise(), tls()])

    expect([await link(node, peer), await link(peer, node)]).to.deep.equal([TLS, '/noise'])
    expect((await failureOf(node.dial(await alteringRelay(peer, TLS), { force: true }))).message).to.include('refused /noise')
  })

  it('gives up with the dial when the rule never answers', async () => {
    const node = await guardedNode({ require: async () => new Promise(() => {}) })

    await failureOf(node.dial((await startNode([classicalTls()])).getMultiaddrs(), { signal: AbortSignal.timeout(1000) }))
    await until(() => node.refusals.length > 0)

    expect(node.refusals.map(({ reason }) => reason)).to.deep.equal(['undecided'])
  })

  it('reports one refusal when a service has wrapped the guard', async () => {
    const wrapper = (components: any): object => ({
      beforeStart () {
        const list = components.upgrader.getConnectionEncrypters()
        const guard = list.get(TLS)

        list.set(TLS, { protocol: TLS, secureInbound: async (...args: any[]) => guard.secureInbound(...args), secureOutbound: async (...args: any[]) => guard.secureOutbound(...args) })
      },
      start () {},
      stop () {}
    })
    const node = await startNode([noiseHFS(), tls()], { services: { policy: postQuantumPolicy({ require: 'always' }), wrapper } })

    expect(await link(node, await startNode([tls()]))).to.equal(TLS)
    await failureOf(node.dial((await startNode([classicalTls()])).getMultiaddrs()))
    expect(node.counts.libp2p_noise_policy_refusals_by_reason_total).to.equal(1)
  })
})
