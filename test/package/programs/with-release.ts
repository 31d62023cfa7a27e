// Today's package beside a released one, which is installed under the name `released`.
import assert from 'node:assert/strict'
import { execFileSync } from 'node:child_process'
import { once } from 'node:events'
import { mkdtempSync } from 'node:fs'
import { connect, createServer } from 'node:net'
import { Duplex } from 'node:stream'
import { text } from 'node:stream/consumers'
import { test } from 'node:test'
import { generateKeyPair } from '@libp2p/crypto/keys'
import { tls } from '@libp2p/tls'
import { multiaddr } from '@multiformats/multiaddr'
import { FsDatastore } from 'datastore-fs'
import { fingerprintOf, mlDsaIdentity } from 'libp2p-noise-hfs/identity'
import { HYBRID_AT_ONCE, allowFlights } from './flights.ts'
import { HYBRID, MUXERS, dialAndEcho, startNode } from './nodes.ts'
import type { Libp2p } from '@libp2p/interface'
import type * as Plugin from 'libp2p-noise-hfs'
import type * as Channels from 'libp2p-noise-hfs/channel'
import type * as Engine from 'libp2p-noise-hfs/noise'
import type { AddressInfo, Socket } from 'node:net'
import type { TestContext } from 'node:test'

type Package = typeof Plugin & typeof Channels & typeof Engine & { name: string }
type PolicyNode = Libp2p<{ policy: Plugin.PostQuantumPolicy }>

const [released, current] = await Promise.all(['released', 'libp2p-noise-hfs'].map(async (name): Promise<Package> =>
  ({ name, ...await import(`${name}/noise`), ...await import(`${name}/channel`), ...await import(name) })))

const { yamux, mplex } = MUXERS

const MUXER_ORDERS = {
  yamux: [[yamux], [yamux]],
  'both muxers in the same order': [[yamux, mplex], [yamux, mplex]],
  'both muxers, the dialer with yamux first': [[yamux, mplex], [mplex, yamux]],
  'both muxers, the dialer with mplex first': [[mplex, yamux], [yamux, mplex]],
  'a dialer with only the second muxer': [[mplex], [yamux, mplex]],
  'a listener with only the second muxer': [[yamux, mplex], [mplex]]
}

const ENCRYPTERS = {
  both: ({ noiseHFS, noise }: Package) => [noiseHFS(), noise()],
  hybrid: ({ noiseHFS }: Package) => [noiseHFS()],
  withTls: ({ noiseHFS, noise }: Package) => [noiseHFS({ onWarning () {} }), noise(), tls()],
  classical: ({ noise }: Package) => [noise()],
  bound: ({ noiseHFS }: Package) => [noiseHFS({ transcriptBinding: { variant: 'identity' } })]
}

// The dialer's encrypters, the listener's, and what they must settle on.
const NEGOTIATIONS = [
  ['both', 'both', HYBRID],
  ['hybrid', 'both', HYBRID],
  ['both', 'classical', '/noise'],
  ['classical', 'both', '/noise'],
  ['withTls', 'classical', '/noise'],
  ['classical', 'withTls', '/noise'],
  ['bound', 'bound', '/noise-mlkem768-hfs/0.3.0']
] as const

const SUITES = [
  'Noise_XXhfs_25519+MLKEM768_ChaChaPoly_SHA256',
  'Noise_XX_448_AESGCM_BLAKE2b',
  'Noise_pqXX_MLKEM512_ChaChaPoly_BLAKE2s',
  'Noise_pqXX_MLKEM768_ChaChaPoly_SHA256',
  'Noise_pqXX_MLKEM1024_AESGCM_SHA512'
]

const IDENTITIES = await Promise.all([generateKeyPair('Ed25519'), generateKeyPair('secp256k1'), generateKeyPair('RSA', 2048)])

for (const [first, second] of [[released, current], [current, released]]) {
  for (const [order, [dialerMuxers, listenerMuxers]] of Object.entries(MUXER_ORDERS)) {
    for (const [dials, listens, protocol] of NEGOTIATIONS) {
      await test(`${first.name} (${dials}) dials ${second.name} (${listens}), with ${order}`, async t => {
        const dialer = await startNode(t, { connectionEncrypters: ENCRYPTERS[dials](first), streamMuxers: dialerMuxers })
        const listener = await startNode(t, { connectionEncrypters: ENCRYPTERS[listens](second), streamMuxers: listenerMuxers })
        const { encryption, multiplexer } = await dialAndEcho(dialer, listener)

        assert.equal(encryption, protocol)
        assert.equal(listener.getConnections()[0].multiplexer, multiplexer)
      })
    }
  }

  for (const name of SUITES) {
    await test(`${first.name} opens a channel to ${second.name} on ${name}, with keys that the release exported`, async t => {
      const keys = await Promise.all([0, 1].map(async () => released.generateStaticKey(await released.suiteFromName(name))))
      const init = async (end: Package, own: number): Promise<Channels.ChannelInit> => {
        const suite = await end.suiteFromName(name)
        const staticKeyPair = await end.importStaticKey(suite, released.exportStaticKey(keys[own]))
        const verifyRemoteKey = (key: Uint8Array): boolean => Buffer.compare(key, keys[1 - own].publicKey) === 0

        return { protocols: [{ suite, staticKeyPair, verifyRemoteKey }], prologue: Buffer.from('prologue') }
      }
      const [clientInit, serverInit] = [await init(first, 0), await init(second, 1)]
      const [dialed, incoming] = await socketPair(t)
      const message = 'more than one frame '.repeat(5000)
      const [client, accepted] = await Promise.all([first.connect(dialed, clientInit), second.accept(incoming, serverInit)])
      const [echo] = await Promise.all([
        text(client.readable),
        new Blob([message]).stream().pipeTo(client.writable),
        accepted.readable.pipeTo(accepted.writable)
      ])

      assert.ok(echo === message, 'the echo differs from what was sent')
      await Promise.all([client.closed, accepted.closed])
    })
  }

  // Today's end asks for flow control on any stream but a socket, and marks its offer if it has only a psk.
  await test(`${first.name} echoes several windows through ${second.name}, over Web streams and with only a psk`, async t => {
    const init = async (end: Package): Promise<Channels.ChannelInit> =>
      ({ protocols: [{ suite: await end.suiteFromName('Noise_NNpsk0_25519_ChaChaPoly_SHA256'), psks: [new Uint8Array(32).fill(1)] }] })
    const [dialed, incoming] = await socketPair(t)
    const [client, accepted] = await Promise.all([first.connect(Duplex.toWeb(dialed), await init(first)), second.accept(Duplex.toWeb(incoming), await init(second))])
    const message = 'x'.repeat(20 * 2 ** 20)
    const [echo] = await Promise.all([
      text(client.readable),
      new Blob([message]).stream().pipeTo(client.writable),
      accepted.readable.pipeTo(accepted.writable)
    ])

    assert.ok(echo === message, 'the echo differs from what was sent')
  })

  await test(`marks that ${first.name} wrote to disk hold in ${second.name}`, async t => {
    const folder = mkdtempSync('marks-')
    const writer = await startWithPolicy(t, first, folder)

    for (const privateKey of IDENTITIES) {
      await dialAndEcho(writer, await startNode(t, { privateKey, connectionEncrypters: ENCRYPTERS.both(first) }))
    }

    await writer.stop()

    const reader = await startWithPolicy(t, second, folder)

    assert.equal((await reader.services.policy.listKnownPeers()).length, IDENTITIES.length)

    for (const privateKey of IDENTITIES) {
      const peer = await startNode(t, { privateKey, connectionEncrypters: ENCRYPTERS.classical(first) })

      await assert.rejects(reader.dial(peer.getMultiaddrs()), /post-quantum/)
    }
  })

  await test(`rollbacks that ${first.name} wrote to disk hold in ${second.name}`, async t => {
    // Only the release is asked, so that today's package can't skip this by losing the method.
    const { services } = await startWithPolicy(t, released, mkdtempSync('empty-'))

    if (!('allowRollback' in services.policy)) {
      t.skip('this release has no rollbacks')

      return
    }

    const folder = mkdtempSync('rollbacks-')
    const writer = await startWithPolicy(t, first, folder)
    const peers = await Promise.all(IDENTITIES.map(async privateKey => startNode(t, { privateKey, connectionEncrypters: ENCRYPTERS.both(first) })))

    for (const peer of peers) {
      await dialAndEcho(writer, peer)
      await writer.services.policy.allowRollback(peer.peerId)
    }

    await writer.stop()

    const reader = await startWithPolicy(t, second, folder)
    const rollbacks = await reader.services.policy.listRollbacks()

    assert.deepEqual(rollbacks.map(String).sort(), peers.map(peer => String(peer.peerId)).sort())

    // Without its entry, a peer would be marked by the hybrid connection, and the classical one would be refused.
    for (const privateKey of IDENTITIES) {
      for (const [kind, protocol] of [['hybrid', HYBRID], ['classical', '/noise']] as const) {
        const peer = await startNode(t, { privateKey, connectionEncrypters: ENCRYPTERS[kind](first) })
        const connection = await dialAndEcho(reader, peer)

        assert.equal(connection.encryption, protocol)
        await connection.close()
      }
    }

    assert.deepEqual(await reader.services.policy.listKnownPeers(), [])
  })
}

await test('a client of the release reaches a server that holds an old key and a new one, on either', async t => {
  const name = 'Noise_NKhfs_25519+MLKEM768_ChaChaPoly_SHA256'
  const suite = await current.suiteFromName(name)
  const keys = [await current.generateStaticKey(suite), await current.generateStaticKey(suite)]
  const accept = current.acceptor({ protocols: keys.map(staticKeyPair => ({ suite, staticKeyPair })) })

  for (const { publicKey } of keys) {
    const protocols = [{ suite: await released.suiteFromName(name), remoteStaticKey: publicKey }]
    const [dialed, incoming] = await socketPair(t)
    const [, accepted] = await Promise.all([released.connect(dialed, { protocols }), accept(incoming)])

    assert.deepEqual(accepted.localStaticKey, publicKey)
  }
})

await test('a peer that the release marked on the hybrid takes one flight, and one that it marked on TLS is reached', async t => {
  const folder = mkdtempSync('protocols-')
  const start = async (end: Package): Promise<PolicyNode> => startNode(t, {
    datastore: new FsDatastore(folder),
    connectionEncrypters: ENCRYPTERS.withTls(end),
    services: { policy: end.postQuantumPolicy({ require: 'known-peers', postQuantumProtocols: ['/tls/1.0.0'] }) }
  })
  const hybrid = await startNode(t, { connectionEncrypters: ENCRYPTERS.withTls(released) })
  const overTls = await startNode(t, { connectionEncrypters: [tls()] })
  const writer = await start(released)

  await dialAndEcho(writer, hybrid)
  await dialAndEcho(writer, overTls)
  await writer.stop()

  const reader = await start(current)
  const proxy = await allowFlights(Number(String(hybrid.getMultiaddrs()[0]).split('/')[4]), HYBRID_AT_ONCE)

  t.after(() => proxy.stop())
  await reader.dial(multiaddr(`/ip4/127.0.0.1/tcp/${proxy.port}/p2p/${hybrid.peerId}`))
  assert.equal(proxy.passed(), 1)
  assert.equal((await reader.services.policy.listKnownPeers()).length, 2)
  assert.equal(current.securityOf(await dialAndEcho(reader, overTls)).postQuantum, true)
})

await test('the release stays hybrid with a node that sends ML-DSA proofs, both ways', async t => {
  const prover = await startNode(t, { connectionEncrypters: [current.noiseHFS({ identity: mlDsaIdentity() }), current.noise()] })

  for (const dials of [true, false]) {
    const old = await startNode(t, { connectionEncrypters: ENCRYPTERS.both(released) })
    const { encryption } = dials ? await dialAndEcho(old, prover) : await dialAndEcho(prover, old)

    assert.equal(encryption, HYBRID)
    assert.deepEqual(current.securityOf(prover.getConnections(old.peerId)[0]), { postQuantum: true, keyExchange: 'X25519MLKEM768' })
  }
})

await test('a peer that the release marked is pinned at its first proof, and the release still opens that store', async t => {
  const [folder, [privateKey]] = [mkdtempSync('pins-'), IDENTITIES]
  const proving = (seed?: Uint8Array): Array<ReturnType<typeof current.noise>> => [current.noiseHFS({ identity: mlDsaIdentity({ seed }) }), current.noise()]
  const startPinning = async (): Promise<PolicyNode> =>
    startNode(t, { datastore: new FsDatastore(folder), connectionEncrypters: proving(), services: { policy: current.postQuantumPolicy({ require: 'known-peers' }) } })
  const [honest, impostor, classical] = await Promise.all([proving(), proving(new Uint8Array(32).fill(1)), [current.noise()]]
    .map(async connectionEncrypters => startNode(t, { privateKey, connectionEncrypters })))
  const startRelease = async (): Promise<PolicyNode> => startWithPolicy(t, released, folder)
  const first = await startRelease()

  await dialAndEcho(first, honest)
  await first.stop()

  for (const start of [startPinning, startRelease]) {
    const node = await start()

    await assert.rejects(node.dial(classical.getMultiaddrs()), /post-quantum/)
    await dialAndEcho(node, honest)
    await node.stop()
  }

  await assert.rejects((await startPinning()).dial(impostor.getMultiaddrs()), new RegExp(`pinned to ${await fingerprintOf(honest)}`))
})

await test("the release's vectors of every pattern pass, and its seeds give the same ones", () => {
  const command = ({ name }: Package, args: string[], input?: string): string =>
    execFileSync(process.execPath, [`node_modules/${name}/dist/src/cli/bin.js`, ...args], { input, encoding: 'utf8', maxBuffer: 2 ** 26 })
  const names = [...Object.values(released.listPatterns()).flat(), ...SUITES, 'XXfallback', 'IKpsk2', 'XXhfs+psk3', 'pqXXpsk3']
  const generate = ['vectors', 'generate', ...names, '--seed', '2a']
  const file = command(released, generate)

  assert.match(command(current, ['vectors', 'verify', '-'], file), new RegExp(`\\b${names.length} passed`))
  assert.deepEqual(JSON.parse(command(current, generate)).vectors, JSON.parse(file).vectors)
})

await test('every name that the release exports is still there', async () => {
  for (const entry of ['', '/noise', '/crypto', '/channel']) {
    const [before, now] = await Promise.all([released, current].map(async ({ name }) => import(name + entry)))

    assert.deepEqual(Object.keys(before).filter(name => !(name in now)), [])
  }
})

/** Both ends of a connection over loopback, the dialer's first. */
async function socketPair (t: TestContext): Promise<Socket[]> {
  const server = createServer().listen(0, '127.0.0.1')

  await once(server, 'listening')

  const sockets = [connect((server.address() as AddressInfo).port, '127.0.0.1'), ...await once(server, 'connection')]

  server.close()
  t.after(() => { sockets.forEach(socket => socket.destroy()) })

  return sockets
}

/** Starts a node whose policy keeps its entries in `folder`. */
async function startWithPolicy (t: TestContext, end: Package, folder: string): Promise<PolicyNode> {
  return startNode(t, {
    datastore: new FsDatastore(folder),
    connectionEncrypters: ENCRYPTERS.both(end),
    services: { policy: end.postQuantumPolicy({ require: 'known-peers' }) }
  })
}
