import { createServer } from 'node:http'
import { connect } from 'node:net'
import { networkInterfaces } from 'node:os'
import { generateKeyPair } from '@libp2p/crypto/keys'
import { mplex } from '@libp2p/mplex'
import { noise as stockNoise } from '@libp2p/noise'
import { tcp } from '@libp2p/tcp'
import { tls } from '@libp2p/tls'
import { webSockets } from '@libp2p/websockets'
import { yamux } from '@libp2p/yamux'
import { expect } from 'aegir/chai'
import { noise, noiseHFS, postQuantumPolicy } from '../../../src/index.ts'
import { HYBRID, alteringRelay, portOf, startNode, stopAll } from '../../fixtures/nodes.ts'
import { classicalTls } from '../../fixtures/tls.ts'
import { run } from '../run.ts'
import { brokenHybrid, closeServers, closedPort, line, listen, probe, serve } from './servers.ts'
import type { TestNode } from '../../fixtures/nodes.ts'

const DRAFT = '/noise-mlkem768-hfs/0.1.0'
const IDENTITY_BOUND = '/noise-mlkem768-hfs/0.3.0'
const HEADER = line('/multistream/1.0.0')

const addressOf = (node: TestNode): string => node.getMultiaddrs()[0].toString()
const probeNode = async (encrypters: any[], options = {}, ...args: string[]): Promise<any> => (await probe(addressOf(await startNode(encrypters, options)), ...args))[0]

describe('noise-hfs probe', () => {
  afterEach(async () => {
    closeServers()
    await stopAll()
  })

  for (const suffix of ['', '/ws']) {
    it(`passes our node over ${suffix === '' ? 'TCP' : 'WebSocket'}, and leaves no trace on it`, async () => {
      const node = await startNode([noiseHFS(), noise({ transcriptBinding: { mode: 'require' } })], {
        addresses: { listen: [`/ip4/127.0.0.1/tcp/0${suffix}`] },
        transports: [tcp(), webSockets()],
        services: { policy: postQuantumPolicy({ require: 'known-peers' }) }
      })
      const [{ milliseconds, ...result }] = await probe(addressOf(node))

      expect(milliseconds).to.be.above(0)
      expect(result).to.deep.equal({
        address: addressOf(node),
        postQuantum: true,
        peerId: node.peerId.toString(),
        protocols: [HYBRID, '/noise'],
        error: null,
        unverified: null,
        classical: null,
        refused: [],
        handshake: HYBRID,
        keyExchange: 'X25519MLKEM768',
        keyExchanges: { [HYBRID]: 'X25519MLKEM768', '/noise': 'X25519' },
        keyType: 'Ed25519',
        fingerprint: null,
        muxers: ['/yamux/1.0.0'],
        binding: true,
        warnings: []
      })
      expect(node.seen).to.deep.equal([])
      expect(await node.services.policy.listKnownPeers()).to.deep.equal([])
      expect(Object.entries(node.counts).filter(([name, count]) => /noise.*(error|downgrade)/.test(name) && count > 0)).to.deep.equal([])
      expect(node.counts.libp2p_noise_xxhandshake_successes_total).to.equal(2)
    })
  }

  it('reaches a node on IPv6, over TCP and WebSocket', async function () {
    if (!Object.values(networkInterfaces()).flat().some(entry => entry?.address === '::1')) {
      this.skip()
    }

    const node = await startNode([noiseHFS()], {
      addresses: { listen: ['/ip6/::1/tcp/0', '/ip6/::1/tcp/0/ws'] },
      transports: [tcp(), webSockets()]
    })

    expect((await probe(...node.getMultiaddrs())).map(({ error, postQuantum }) => error ?? postQuantum)).to.deep.equal([true, true])
  })

  it('runs each hybrid id, and lists protocols best first', async () => {
    const identityBound = noiseHFS({ transcriptBinding: { variant: 'identity' } })

    expect(await probeNode([identityBound], {}, '--protocol', IDENTITY_BOUND)).to.deep.include({ postQuantum: true, protocols: [IDENTITY_BOUND], binding: true })
    expect(await probeNode([noiseHFS({ protocol: DRAFT })], {}, '--protocol', DRAFT)).to.deep.include({ postQuantum: true, protocols: [DRAFT], binding: false })
    expect(await probeNode([tls(), noise(), identityBound, noiseHFS({ protocol: DRAFT }), noiseHFS()]))
      .to.deep.include({ postQuantum: true, handshake: HYBRID, protocols: [HYBRID, DRAFT, IDENTITY_BOUND, '/tls/1.0.0', '/noise'], refused: [], warnings: [] })
  })

  it('finds classical stock nodes not post-quantum, and at no fault', async () => {
    const privateKey = await generateKeyPair('secp256k1')

    expect(await probeNode([stockNoise(), classicalTls()], { privateKey, streamMuxers: [yamux(), mplex()] })).to.deep.include({
      postQuantum: false, error: null, protocols: ['/noise', '/tls/1.0.0'], keyType: 'secp256k1', muxers: ['/yamux/1.0.0', '/mplex/6.7.0'], binding: false
    })
  })

  it('passes another id only if the hybrid handshake runs under it', async () => {
    const flags = ['--protocol', '/mine/1', '--protocol', '/absent/1', '--protocol', '/noise']

    expect(await probeNode([noiseHFS({ protocol: '/mine/1' })])).to.deep.include({ protocols: [], error: 'it accepts none of the security protocols that were proposed' })
    expect(await probeNode([noiseHFS({ protocol: '/mine/1' }), noise()], {}, ...flags)).to.deep.include({ postQuantum: true, protocols: ['/mine/1', '/noise'] })
    expect(await probeNode([noise({ protocol: '/mine/1' }), noise()], {}, ...flags)).to.deep.include({ postQuantum: false, error: null, protocols: ['/noise', '/mine/1'], unverified: 'no key exchange of this peer could be read on /mine/1' })
  })

  it('shows that a policy refuses /noise', async () => {
    for (const require of ['always', () => true] as const) {
      expect(await probeNode([noiseHFS(), noise()], { services: { policy: postQuantumPolicy({ require }) } }))
        .to.deep.include({ postQuantum: true, protocols: [HYBRID, '/noise'], refused: ['/noise'], warnings: [] })
    }
  })

  it('passes a node without muxers, with a warning, though the wait for its answer outlasts the time limit', async () => {
    expect(await probeNode([noiseHFS()], { streamMuxers: [] }, '--timeout', '1.9')).to.deep.include({ postQuantum: true, warnings: ['it sent nothing after the handshake, as a node without muxers does'] })
  })

  it('fails a peer whose hybrid handshake fails, although /noise works', async () => {
    const result = await probeNode([await brokenHybrid(), noise()])

    expect(result).to.deep.include({ postQuantum: false, peerId: null, protocols: [HYBRID, '/noise'], refused: [HYBRID] })
    expect(result.error).to.include('at message 2')
  })

  it('fails a peer that refuses the last message, even if the time limit passes before it says so', async () => {
    const node = await startNode([noiseHFS()])
    const { address } = await serve(dialer => {
      const listener = connect(portOf(node.getMultiaddrs()[0]), '127.0.0.1').on('error', () => dialer.destroy())
      let answered = 0

      listener.on('data', chunk => { answered += chunk.length }).on('end', () => setTimeout(() => dialer.end(), 1200)).pipe(dialer, { end: false })
      dialer.on('data', chunk => listener.write(answered > 1200 ? chunk.fill(0, 10, 20) : chunk))
    })

    expect((await probe(address, '--timeout', 1))[0].error).to.include('hung up after the last message')
  })

  it('fails another peer than the address names, and says who it is', async () => {
    const [node, other] = [await startNode([noiseHFS()]), await startNode([noiseHFS()])]
    const [right, wrong] = await probe(addressOf(node), `/dns4/localhost/tcp/${portOf(node.getMultiaddrs()[0])}/p2p/${other.peerId}`)

    expect(right.postQuantum).to.equal(true)
    expect(wrong).to.include({ postQuantum: false, peerId: node.peerId.toString(), error: `another peer answered: expected ${other.peerId}, but this is ${node.peerId}` })
  })

  it('names a stripping proxy', async () => {
    const node = await startNode([noiseHFS(), noise()])
    const [result] = await probe(await alteringRelay(node, HYBRID))

    expect(result).to.deep.include({ postQuantum: false, protocols: ['/noise'], peerId: node.peerId.toString() })
    expect(result.error).to.include(`downgrade: ${HYBRID} came back declined`)
  })

  it('copes with a listener that takes one proposal on each connection', async () => {
    const node = await startNode([noiseHFS(), noise()])
    const { address } = await serve(dialer => {
      const listener = connect(portOf(node.getMultiaddrs()[0]), '127.0.0.1').on('error', () => dialer.destroy())

      dialer.pipe(listener)
      listener.on('data', chunk => chunk.includes(line('na')) ? dialer.end(chunk) : dialer.write(chunk))
    })

    expect((await probe(address))[0]).to.deep.include({ postQuantum: true, protocols: [HYBRID, '/noise'], warnings: [] })
  })

  it('asks again after a hang-up, and takes none for a downgrade', async () => {
    let node = await startNode([noiseHFS(), noise()])
    const warnings = [`it hung up when offered ${HYBRID}, so a dialer that proposes one can't fall back`]
    const hangingUp = async (times: number): Promise<string> => (await serve(dialer => {
      const listener = connect(portOf(node.getMultiaddrs()[0]), '127.0.0.1').on('error', () => dialer.destroy())

      dialer.pipe(listener)
      listener.on('data', chunk => chunk.includes(HYBRID) && times-- > 0 ? dialer.end(chunk.subarray(0, chunk.indexOf(line(HYBRID)))) : dialer.write(chunk))
    })).address

    expect((await probe(await hangingUp(2)))[0]).to.deep.include({ postQuantum: true, protocols: [HYBRID, '/noise'], warnings: [] })
    expect((await probe(await hangingUp(Infinity)))[0]).to.deep.include({ postQuantum: false, protocols: ['/noise'], error: null, warnings })

    node = await startNode([noiseHFS(), noiseHFS({ protocol: DRAFT })])
    expect((await probe(await hangingUp(Infinity), '--protocol', DRAFT))[0]).to.deep.include({ postQuantum: true, protocols: [DRAFT], warnings })
  })

  it('says what is wrong with whatever is no libp2p listener', async () => {
    const http = await listen(createServer((_, response) => response.end('hello')))
    const [silent, closed] = [await serve(), await closedPort()]
    const cases = [
      [closed, 'unreachable: the connection was refused'],
      [`${closed}/ws`, 'unreachable: the connection was refused'],
      [silent.address, 'no answer within 2 s'],
      [`${silent.address}/ws`, 'no WebSocket opened within 2 s'],
      [http.address, 'not a libp2p listener, or one of a private network: it sent "HTTP/1.1 400 Bad Request"'],
      [`${http.address}/ws`, 'unreachable: the server answered HTTP 200 OK'],
      [(await serve(socket => socket.write('SSH-2.0-OpenSSH\r\n'))).address, 'it sent "SSH-2.0-OpenSSH"'],
      [(await serve(socket => socket.destroy())).address, 'it hung up without an answer'],
      [(await serve(socket => socket.write(HEADER))).address, 'no answer within 2 s'],
      [(await serve(socket => socket.write(Buffer.concat([HEADER, Buffer.alloc(8e6, 0x80)])))).address, 'not a libp2p listener'],
      [(await serve(socket => socket.write(Buffer.concat([HEADER, line(HYBRID)])))).address, `${HYBRID} handshake failed: no answer within 2 s`]
    ]
    const results = await probe('--timeout', 2, ...cases.map(([address]) => address))

    for (const [index, [address, cause]] of cases.entries()) {
      expect(results[index]).to.include({ address, postQuantum: false, peerId: null })
      expect(results[index].error, address).to.include(cause)
    }

    expect(silent.sockets.filter(socket => socket.bytesRead > 0).map(socket => socket.readableEnded)).to.deep.equal([true, true])
  })

  it('dials only what an address names, and follows no redirect', async () => {
    const target = await serve()
    const { peerId } = await startNode([noiseHFS()])
    const redirect = await listen(createServer((_, response) => response.writeHead(302, { location: `http://127.0.0.1:${target.port}/` }).end()))
    const results = await probe(
      `${target.address}/p2p/${peerId}/p2p-circuit/webrtc/p2p/${peerId}`,
      `${target.address}/p2p/${peerId}/p2p-circuit`,
      `/ip4/0.0.0.0/tcp/${target.port}`,
      `${target.address}/tls/sni/*.localhost/ws`,
      '/dnsaddr/localhost',
      `/ip4/127.0.0.1/udp/${target.port}/quic-v1`,
      `${redirect.address}/ws`
    )

    expect(results.map(({ error }) => error.split(/[,:]/, 2).join(':'))).to.deep.equal([
      ...Array(2).fill('not dialed: probe takes a relayed address that ends in /p2p-circuit/p2p/PEER'),
      ...Array(2).fill('not dialed: a wildcard is for listening'),
      'not dialed: /dnsaddr stands for other addresses',
      'not dialed: probe takes a host and a TCP port',
      'unreachable: the server answered HTTP 302 Found'
    ])
    expect(target.sockets).to.have.length(0)
  })

  it('prints what a peer sends as short, plain text', async () => {
    const escapes = '\x1b[2J\x9b31m\u202e\x07'
    const muxer = (components: any): any => Object.assign((yamux() as any)(components), { protocol: `/${escapes}${'x'.repeat(200)}` })
    const node = await startNode([stockNoise()], { streamMuxers: [muxer] })
    const { address } = await serve(socket => socket.write(escapes))

    for (const flags of [[], ['--json']]) {
      const { stdout } = await run(['probe', addressOf(node), address, ...flags])

      expect(stdout).to.match(/^[ -~\n]+$/).and.include('/?[2J?31m??xxx').and.not.include('x'.repeat(65))
    }
  })

  it('prints a table and a summary', async () => {
    const [ours, stock, closed] = [await startNode([noiseHFS(), noise()]), await startNode([stockNoise()]), await closedPort()]
    const { code, stdout } = await run(['probe', addressOf(ours), addressOf(stock), closed])

    expect(code).to.equal(1)
    expect(stdout.replace(/[\d.]+ ms/g, 'N ms')).to.equal(`post-quantum  ${addressOf(ours)}
  accepts     ${HYBRID}, /noise
  peer        ${ours.peerId} (Ed25519)
  handshake   ${HYBRID} with X25519MLKEM768 in N ms, binding sent
  also        /noise with X25519
  muxers      /yamux/1.0.0

CLASSICAL     ${addressOf(stock)}
  accepts     /noise
  peer        ${stock.peerId} (Ed25519)
  handshake   /noise with X25519 in N ms, no binding
  muxers      /yamux/1.0.0

FAILED        ${closed}
  error       unreachable: the connection was refused

1 of 3 post-quantum
`)
  })
})
