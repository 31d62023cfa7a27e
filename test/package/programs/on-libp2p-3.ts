// An application on some release of libp2p 3, with the transports, muxers and datastore of its time.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { noise as stock } from '@chainsafe/libp2p-noise'
import { generateKeyPair } from '@libp2p/crypto/keys'
import { tls } from '@libp2p/tls'
import { webSockets } from '@libp2p/websockets'
import { multiaddr } from '@multiformats/multiaddr'
import { MemoryDatastore } from 'datastore-core'
import { noise, noiseHFS, postQuantumPolicy, securityOf } from 'libp2p-noise-hfs'
import { FALLBACK_AT_ONCE, HYBRID_AT_ONCE, allowFlights } from './flights.ts'
import { HYBRID, MUXERS, dialAndEcho, startNode } from './nodes.ts'
import type { ConnectionEncrypter, Libp2p, MessageStream, PrivateKey, SecuredConnection } from '@libp2p/interface'
import type { NoiseComponents } from 'libp2p-noise-hfs'
import type { TestContext } from 'node:test'

const ours = { connectionEncrypters: [noiseHFS(), noise()] }
const classical = { connectionEncrypters: [stock()] }
const webSocket = { transports: [webSockets()], addresses: { listen: ['/ip4/127.0.0.1/tcp/0/ws'] } }

for (const [name, muxer] of Object.entries(MUXERS)) {
  for (const [transportName, transport] of Object.entries({ TCP: {}, WebSocket: webSocket })) {
    await test(`hybrid and fallback connections carry data over ${transportName} and ${name}`, async t => {
      const start = async (options: typeof classical | typeof ours): Promise<Libp2p> =>
        startNode(t, { ...options, ...transport, streamMuxers: [muxer] })
      const node = await start(ours)

      assert.equal((await dialAndEcho(node, await start(ours))).encryption, HYBRID)
      assert.equal((await dialAndEcho(node, await start(classical))).encryption, '/noise')
      assert.equal((await dialAndEcho(await start(classical), node)).encryption, '/noise')
    })
  }
}

await test('RSA and secp256k1 identities connect', async t => {
  const rsa = await startNode(t, { ...ours, privateKey: await generateKeyPair('RSA', 2048) })

  await dialAndEcho(rsa, await startNode(t, { ...ours, privateKey: await generateKeyPair('secp256k1') }))
})

await test('a key that would make an old @libp2p/crypto use up the heap is refused', async t => {
  const node = await startNode(t, ours)
  const raw = Buffer.from('301a300d06092a864886f70d0101010500030900300602847fffffff', 'hex')

  for (const type of ['RSA', 'ECDSA']) {
    const privateKey = { publicKey: { type, raw }, sign: () => new Uint8Array(64) } as unknown as PrivateKey
    const peer = await startNode(t, {
      connectionEncrypters: [({ peerId, logger }: NoiseComponents) =>
        noiseHFS()({ peerId, logger, privateKey, upgrader: { getStreamMuxers: () => new Map() } })]
    })

    await assert.rejects(node.dial(peer.getMultiaddrs()), /identity key is not a valid/)
  }
})

await test('the policy refuses a classical peer in both directions', async t => {
  const node = await startNode(t, { ...ours, services: { policy: postQuantumPolicy({ require: 'always' }) } })
  const peer = await startNode(t, classical)

  await assert.rejects(node.dial(peer.getMultiaddrs()), /post-quantum/)
  await assert.rejects(dialAndEcho(peer, node))
  assert.deepEqual(node.getConnections(), [])
  assert.equal((await dialAndEcho(node, await startNode(t, ours))).encryption, HYBRID)
})

await test('TLS is dialed before /noise, and is seen, admitted and counted at both ends', async t => {
  const options = { connectionEncrypters: [noise(), tls()], services: { policy: postQuantumPolicy({ require: 'always' }) } }
  const nodes = [await startNode(t, options), await startNode(t, options)]

  await dialAndEcho(nodes[0], nodes[1])

  for (const node of nodes) {
    assert.deepEqual(node.getConnections().map(securityOf), [{ postQuantum: true, keyExchange: 'X25519MLKEM768' }])
    assert.deepEqual((await node.services.policy.report()).bytes, { postQuantum: 200_000, classical: 0, unverified: 0 })
  }
})

await test('a mark outlasts the node, and refuses its peer on /noise', async t => {
  const privateKey = await generateKeyPair('Ed25519')
  const services = { policy: postQuantumPolicy({ require: 'known-peers' }) }
  const options = { ...ours, services, datastore: new MemoryDatastore() }
  const before = await startNode(t, options)

  await dialAndEcho(before, await startNode(t, { ...ours, privateKey }))
  await before.stop()

  const after = await startNode(t, options)
  const downgraded = await startNode(t, { ...classical, privateKey })

  assert.deepEqual((await after.services.policy.listKnownPeers()).map(String), [String(downgraded.peerId)])
  await assert.rejects(after.dial(downgraded.getMultiaddrs()), /post-quantum/)
  await dialAndEcho(after, await startNode(t, classical))
})

await test('the encrypted stream is read by one loop after another', { timeout: 30_000 }, async t => {
  const streams: MessageStream[] = []

  // Without a muxer, nothing else reads the streams.
  const keeping = (components: NoiseComponents): ConnectionEncrypter => {
    const encrypter = noiseHFS()(components)
    const keep = (secured: SecuredConnection): SecuredConnection => {
      streams.push(secured.connection)

      return secured
    }

    return {
      protocol: encrypter.protocol,
      secureInbound: async (raw, options) => keep(await encrypter.secureInbound(raw, options)),
      secureOutbound: async (raw, options) => keep(await encrypter.secureOutbound(raw, options))
    }
  }

  const options = { connectionEncrypters: [keeping], streamMuxers: [] }
  const listener = await startNode(t, options)
  const opened = new Promise(resolve => { listener.addEventListener('connection:open', resolve) })

  await (await startNode(t, options)).dial(listener.getMultiaddrs())
  await opened

  for (const byte of [1, 2, 3]) {
    streams[0].send(Uint8Array.of(byte))

    const reader = streams[1][Symbol.asyncIterator]()
    assert.deepEqual([...(await reader.next()).value.subarray()], [byte])
    await reader.return?.()
  }
})

await test('a hybrid-only dial takes one flight', async t => {
  await dialIn(t, HYBRID_AT_ONCE, await startNode(t, { connectionEncrypters: [noiseHFS()] }), await startNode(t, ours))
})

await test('a fallback takes two flights', async t => {
  await dialIn(t, FALLBACK_AT_ONCE, await startNode(t, ours), await startNode(t, classical))
})

async function dialIn (t: TestContext, flights: RegExp[], dialer: Libp2p, listener: Libp2p): Promise<void> {
  const proxy = await allowFlights(Number(String(listener.getMultiaddrs()[0]).split('/')[4]), flights)

  t.after(() => proxy.stop())
  await dialer.dial(multiaddr(`/ip4/127.0.0.1/tcp/${proxy.port}/p2p/${listener.peerId}`))
  assert.equal(proxy.passed(), flights.length)
}

await test('a transport with its own encryption and muxer is tunnelled, or stays native with a stock peer', async t => {
  const strict = await startNode(t, { ...ours, services: { policy: postQuantumPolicy({ require: 'always' }) } })

  for (const [dialer, encryption] of [[strict, HYBRID], [await startNode(t, classical), 'native']] as const) {
    const listener = await startNode(t, ours)

    // The WebRTC and QUIC packages of that time download their addons, so TCP and yamux stand in for them.
    for (const [node, method, { peerId }] of [[dialer, 'upgradeOutbound', listener], [listener, 'upgradeInbound', dialer]] as const) {
      const { upgrader } = Reflect.get(node, 'components')
      const upgrade = upgrader[method].bind(upgrader)

      upgrader[method] = (connection: unknown, options: object) =>
        upgrade(connection, { ...options, skipEncryption: true, remotePeer: peerId, muxerFactory: MUXERS.yamux() })
    }

    assert.equal((await dialAndEcho(dialer, listener)).encryption, encryption)
  }
})
