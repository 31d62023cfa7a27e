import { execFile } from 'node:child_process'
import { once } from 'node:events'
import { createServer } from 'node:http'
import { connect } from 'node:net'
import { setTimeout as sleep } from 'node:timers/promises'
import { generateKeyPair } from '@libp2p/crypto/keys'
import { noise as stockNoise } from '@libp2p/noise'
import { tcp } from '@libp2p/tcp'
import { tls } from '@libp2p/tls'
import { webSockets } from '@libp2p/websockets'
import { expect } from 'aegir/chai'
import { WebSocketServer } from 'ws'
import { noise, noiseHFS, postQuantumPolicy } from '../../../src/index.ts'
import { HYBRID, alteringRelay, portOf, startNode, stopAll } from '../../fixtures/nodes.ts'
import { TLS, classicalTls, tlsOfTomorrow, tlsWith } from '../../fixtures/tls.ts'
import { run } from '../run.ts'
import { BIN, brokenHybrid, closeServers, line, listen, probe, serve } from './servers.ts'
import type { TestNode } from '../../fixtures/nodes.ts'
import type { Socket } from 'node:net'

const GROUP = 'X25519MLKEM768'
const HANDSHAKE_RECORD = 22
const HEADER = line('/multistream/1.0.0')

const always = (): object => ({ services: { policy: postQuantumPolicy({ require: 'always' }) } })
const addressOf = (node: TestNode): string => node.getMultiaddrs()[0].toString()
const nodeAt = async (encrypters: any[], options = {}): Promise<string> => addressOf(await startNode(encrypters, options))
const probeNode = async (encrypters: any[], options = {}): Promise<any> => (await probe(await nodeAt(encrypters, options)))[0]

/** The answers of a listener that has only TLS. */
const accepting = (...rest: Buffer[]): Buffer => Buffer.concat([HEADER, ...Array(4).fill(line('na')), line(TLS), ...rest])
const withGroups = (groups: string): string => `import tls from 'node:tls'; tls.DEFAULT_ECDH_CURVE = '${groups}'`

/** Runs the command in a process of its own, after the module `setUp`. An unhandled error would show on standard error. */
async function probeApart (setUp: string, ...args: string[]): Promise<any[]> {
  const argv = ['--no-warnings', '--import', `data:text/javascript,${encodeURIComponent(setUp)}`, BIN, 'probe', '--json', ...args]
  const { code, stdout, stderr } = await new Promise<any>(resolve => {
    execFile(process.execPath, argv, { timeout: 45_000 }, (err, stdout, stderr) => { resolve({ code: err == null ? 0 : err.code, stdout, stderr }) })
  })

  expect(stderr).to.equal('')
  const results = JSON.parse(stdout)
  expect(code).to.equal(results.every(result => result.postQuantum) ? 0 : 1)

  return results
}

/** A relay to `node`. From the ClientHello on, each of the dialer's chunks goes to `onChunk`, with its number from 0. */
async function relay (node: TestNode, onChunk: (dialer: Socket, forward: () => void, number: number) => unknown): Promise<string> {
  return (await serve(dialer => {
    const listener = connect(portOf(node.getMultiaddrs()[0]), '127.0.0.1').on('error', () => dialer.destroy())
    let number = 0

    listener.pipe(dialer)
    dialer.on('close', () => listener.destroy())
    dialer.on('data', (chunk: Buffer) => {
      const isTls = number > 0 || (chunk[0] === HANDSHAKE_RECORD && chunk[1] === 3)

      return isTls ? onChunk(dialer, () => listener.write(chunk), number++) : listener.write(chunk)
    })
  })).address
}

/** A load balancer, whose first connection goes to `first` and every other to `later`. */
async function balancer (first: TestNode, later: TestNode): Promise<string> {
  let count = 0

  return (await serve(dialer => {
    dialer.pipe(connect(portOf((count++ === 0 ? first : later).getMultiaddrs()[0]), '127.0.0.1').on('error', () => dialer.destroy())).pipe(dialer)
  })).address
}

describe('noise-hfs probe, on TLS', () => {
  afterEach(async () => {
    closeServers()
    await stopAll()
  })

  for (const suffix of ['', '/ws']) {
    const transport = suffix === '' ? 'TCP' : 'WebSocket'
    const listening = { addresses: { listen: [`/ip4/127.0.0.1/tcp/0${suffix}`] }, transports: [tcp(), webSockets()] }

    it(`passes hybrid TLS over ${transport}, and leaves no trace on the node`, async () => {
      const node = await startNode([tls(), noise()], { ...listening, services: { policy: postQuantumPolicy({ require: 'known-peers' }) } })
      const [{ milliseconds, ...result }] = await probe(addressOf(node))

      expect(milliseconds).to.be.above(0)
      expect(result).to.deep.equal({
        address: addressOf(node),
        postQuantum: true,
        peerId: node.peerId.toString(),
        protocols: [TLS, '/noise'],
        error: null,
        unverified: null,
        classical: null,
        refused: [],
        handshake: TLS,
        keyExchange: GROUP,
        keyExchanges: { [TLS]: GROUP, '/noise': 'X25519' },
        keyType: 'Ed25519',
        fingerprint: null,
        muxers: [],
        binding: true,
        warnings: []
      })
      expect(node.seen).to.deep.equal([])
      expect(await node.services.policy.listKnownPeers()).to.deep.equal([])
    })

    it(`fails a node that refuses the probe's identity, over ${transport}`, async () => {
      const result = await probeNode([tls(), stockNoise()], { ...listening, connectionGater: { denyInboundEncryptedConnection: () => true } })

      expect(result).to.deep.include({ postQuantum: false, handshake: null, keyExchange: null, refused: [TLS] })
      expect(result.error).to.include(`${TLS} handshake failed: the peer hung up`)
    })
  }

  it('passes hybrid TLS alone, and under a policy that refuses /noise', async () => {
    const passed = { postQuantum: true, handshake: TLS, keyExchanges: { [TLS]: GROUP }, warnings: [] }

    expect(await probeNode([tls()])).to.deep.include({ ...passed, protocols: [TLS] })
    expect(await probeNode([tls(), noise()], always())).to.deep.include({ ...passed, refused: ['/noise'] })
  })

  it('finds X25519 alone classical, and shows the group beside any other handshake', async () => {
    const classical = { postQuantum: false, error: null, unverified: null, keyExchange: 'X25519', warnings: [] }

    expect(await probeNode([classicalTls()])).to.deep.include({ ...classical, handshake: TLS })
    expect(await probeNode([tlsWith('P-384'), stockNoise()]))
      .to.deep.include({ ...classical, handshake: '/noise', protocols: ['/noise', TLS], keyExchanges: { '/noise': 'X25519', [TLS]: 'P-384' } })
    expect(await probeNode([noiseHFS(), classicalTls()]))
      .to.deep.include({ postQuantum: true, handshake: HYBRID, keyExchanges: { [HYBRID]: GROUP, [TLS]: 'X25519' } })
  })

  it('follows a HelloRetryRequest to either kind of group', async () => {
    const addresses = [await nodeAt([tlsWith(GROUP)]), await nodeAt([tlsWith('P-256')])]

    // Only the first group gets a key share.
    const [hybrid, classical] = await probeApart(withGroups(`X25519:${GROUP}:P-256`), ...addresses)

    expect(hybrid).to.include({ postQuantum: true, keyExchange: GROUP })
    expect(classical).to.include({ postQuantum: false, keyExchange: 'P-256', error: null, unverified: null })
  })

  it('calls a group that it could not read unverified', async () => {
    // TLS passes over this warning, and the reader of the ServerHello gives up at it.
    const userCanceled = Uint8Array.of(21, 3, 3, 0, 2, 1, 90)
    const [result] = await probe(await relay(await startNode([tls(), stockNoise()]), (dialer, forward, number) => {
      dialer.write(number === 0 ? userCanceled : '')
      forward()
    }))

    expect(result).to.deep.include({ postQuantum: false, error: null, keyExchanges: { '/noise': 'X25519', [TLS]: null } })
    expect(result.unverified).to.equal(`no key exchange of this peer could be read on ${TLS}`)
  })

  it('fails another peer than the address names', async () => {
    const [node, other] = [await startNode([tls()]), await startNode([tls()])]

    expect((await probe(`/ip4/127.0.0.1/tcp/${portOf(node.getMultiaddrs()[0])}/p2p/${other.peerId}`))[0])
      .to.include({ postQuantum: false, error: `another peer answered: expected ${other.peerId}, but this is ${node.peerId}` })
  })

  it('credits no peer with the handshake of another', async () => {
    const [hybrid, classical, other] = [await startNode([tls()]), await startNode([classicalTls()]), await startNode([classicalTls(), noise()])]
    const [shared, named, unchecked] = await probe(
      await balancer(hybrid, other), `${await balancer(hybrid, other)}/p2p/${other.peerId}`, await balancer(classical, other)
    )

    expect(shared.unverified).to.include('several peers share this address')
    expect(shared).to.deep.include({
      postQuantum: false,
      peerId: hybrid.peerId.toString(),
      keyExchanges: { [TLS]: GROUP },
      binding: false,
      warnings: [`/noise reached another peer, ${other.peerId}, of which the verdict says nothing`]
    })
    expect(named.error).to.include('another peer answered')
    expect(unchecked).to.deep.include({ postQuantum: false, peerId: other.peerId.toString(), keyExchanges: { '/noise': 'X25519' } })
    expect(unchecked.unverified).to.include(TLS)
  })

  it('fails a broken hybrid, although TLS works', async () => {
    const result = await probeNode([await brokenHybrid(), tls()])

    expect(result).to.deep.include({ postQuantum: false, protocols: [HYBRID, TLS], refused: [HYBRID], keyExchanges: {} })
    expect(result.error).to.include('at message 2')
  })

  it('passes the hybrid beside a TLS that fails, with a warning', async () => {
    const result = await probeNode([noiseHFS(), classicalTls()], always())

    expect(result).to.deep.include({ postQuantum: true, refused: [TLS], keyExchanges: { [HYBRID]: GROUP } })
    expect(result.warnings.join()).to.include(`${TLS} handshake failed: the peer hung up`)
  })

  it('goes on to /noise after a certificate that TLS can\'t use, and calls the peer unverified', async () => {
    const result = await probeNode([stockNoise(), tlsOfTomorrow])

    expect(result).to.deep.include({ postQuantum: false, error: null, handshake: '/noise', refused: [TLS] })
    expect(result.unverified).to.include(TLS)
    expect(result.warnings).to.deep.equal([`${TLS} handshake failed: The certificate is not valid yet`])
  })

  it('names a proxy that strips either way', async () => {
    const node = await startNode([noiseHFS(), tls(), noise()])

    for (const stripped of [[HYBRID], [TLS], [HYBRID, TLS]]) {
      const [result] = await probe(await alteringRelay(node, ...stripped))

      expect(result.postQuantum).to.equal(false)
      expect(result.error).to.include(`downgrade: ${stripped[0]} came back declined`)
    }
  })

  it('passes a node without muxers, with a warning', async () => {
    expect(await probeNode([tls()], { streamMuxers: [] }))
      .to.deep.include({ postQuantum: true, warnings: ['it sent nothing after the handshake, as a node without muxers does'] })
  })

  it('fails a listener that stalls, hangs up or sends rubbish, at any point', async () => {
    const node = await startNode([tls(), stockNoise()])
    const at = async (step: number, act: (dialer: Socket) => unknown): Promise<string> =>
      relay(node, (dialer, forward, number) => number < step ? forward() : number === step && act(dialer))
    const badCertificate = Uint8Array.of(21, 3, 3, 0, 2, 2, 42)
    const forged = Buffer.concat([Uint8Array.of(23, 3, 3, 0, 32), Buffer.alloc(32)])

    const cases: Array<[address: string, cause: RegExp]> = [
      [await at(0, () => {}), /no answer within 4 s/],
      [await at(0, dialer => dialer.write(Uint8Array.of(HANDSHAKE_RECORD, 3, 3, 1))), /no answer within 4 s/],
      [await at(0, dialer => dialer.end()), /the peer hung up/],
      [await at(0, dialer => dialer.resetAndDestroy()), /the peer hung up/],
      [await at(0, dialer => dialer.write(badCertificate)), /alert bad certificate$/],
      [await at(0, dialer => dialer.write('\x1b[2J rubbish')), /^[ -~]{1,160}$/],
      [await at(0, dialer => dialer.end(Buffer.alloc(8e6, 0x80))), /./],
      [(await serve(socket => socket.write(accepting(Buffer.alloc(1000, 0x80))))).address, /./],
      [(await serve(socket => socket.resume().end(accepting()))).address, /./],
      // By now the probe's own handshake has finished.
      [await at(1, dialer => dialer.end()), /the peer hung up/],
      [await at(1, dialer => dialer.resetAndDestroy()), /the peer hung up/],
      [await at(1, dialer => setTimeout(() => dialer.end(), 500)), /the peer hung up/],
      [await at(1, dialer => dialer.write(forged)), /bad record mac$/],
      [await at(1, dialer => dialer.write(Buffer.alloc(8e6, 0x80))), /./]
    ]
    const results = await probeApart('', '--timeout', '4', ...cases.map(([address]) => address))

    for (const [index, [, cause]] of cases.entries()) {
      expect(results[index], `case ${index}`).to.deep.include({ postQuantum: false, handshake: null, keyExchange: null })
      expect(results[index].error, `case ${index}`).to.match(cause)
    }
  })

  it('fails a listener that hangs up while its certificate is being checked', async () => {
    const privateKey = await generateKeyPair('Ed25519')
    const address = await relay(await startNode([tls()], { privateKey }), (dialer, forward, number) => number === 0 ? forward() : dialer.end())
    const keys = Object.getPrototypeOf(privateKey.publicKey)
    const { verify } = keys

    // Checking a signature may be asynchronous, and so may end after the hang-up.
    keys.verify = async function (...args: unknown[]) { return sleep(300, verify.apply(this, args)) }

    try {
      const [result] = await probe(address)

      expect(result.postQuantum).to.equal(false)
      expect(result.error).to.include('the peer hung up')
    } finally {
      keys.verify = verify
    }
  })

  it('does not wait out the time limit for a listener that has hung up', async () => {
    const address = await relay(await startNode([tls()]), dialer => dialer.end())

    // The limit is past that of the test.
    expect((await probe(address, '--timeout', 100))[0].error).to.include('the peer hung up')
  })

  it('closes its WebSocket to a listener that stalls', async () => {
    const server = createServer()
    const closes: Array<Promise<unknown>> = []

    new WebSocketServer({ server }).on('connection', socket => {
      closes.push(once(socket, 'close', { signal: AbortSignal.timeout(10_000) }))
      socket.send(closes.length === 1 ? accepting() : Buffer.concat([HEADER, line('na')]))
    })

    const { address } = await listen(server)

    expect((await probe(`${address}/ws`, '--timeout', 1))[0].error).to.equal(`${TLS} handshake failed: no answer within 1 s`)
    await Promise.all(closes)
  })

  it('says that a runtime without a post-quantum group can verify no TLS', async () => {
    const addresses = [await nodeAt([tls(), noise()]), await nodeAt([tlsWith(GROUP)]), await nodeAt([tls(), noise()], always())]
    const [hybrid, plain, ...unverified] = await probeApart(withGroups('X25519'), await nodeAt([noiseHFS(), tls()]), await nodeAt([noise()]), ...addresses)

    expect(hybrid.postQuantum).to.equal(true)
    expect(hybrid.warnings.join()).to.include('offers no post-quantum group')
    expect(plain).to.deep.include({ postQuantum: false, unverified: null, warnings: [] })
    expect(unverified.map(({ refused }) => refused)).to.deep.equal([[], [TLS], [TLS, '/noise']])

    for (const result of unverified) {
      expect(result).to.include({ postQuantum: false, error: null })
      expect(result.unverified).to.include('offers no post-quantum group')
    }
  })

  it('works without @libp2p/tls, and says how to check a peer that accepts TLS', async () => {
    const hidden = `import { registerHooks } from 'node:module'
      registerHooks({ resolve: (name, context, next) => next(name === '@libp2p/tls' ? '@libp2p/absent' : name, context) })`
    const advice = 'its TLS was not checked, since @libp2p/tls is not installed. Run: npm install @libp2p/tls'
    const addresses = [await nodeAt([tls()]), await nodeAt([tls(), noise()]), await nodeAt([tls(), noise()], always())]
    const [hybrid, plain, ...unverified] = await probeApart(hidden, await nodeAt([noiseHFS(), tls()]), await nodeAt([noise()]), ...addresses)

    expect(hybrid).to.deep.include({ postQuantum: true, unverified: null, warnings: [advice] })
    expect(plain).to.deep.include({ postQuantum: false, unverified: null, warnings: [] })

    for (const result of unverified) {
      expect(result).to.include({ postQuantum: false, error: null, unverified: advice })
    }

    const [strict] = await probeApart(hidden, '--strict', await nodeAt([noiseHFS(), tls()], always()))

    expect(strict).to.include({ postQuantum: false, unverified: `it was not seen to refuse ${TLS}: ${advice}` })
  })

  it('prints each way and its group', async () => {
    const nodes = [await startNode([stockNoise(), tls()]), await startNode([classicalTls()]), await startNode([noise({ protocol: '/mine/1' })])]
    const { stdout } = await run(['probe', '--protocol', '/mine/1', ...nodes.map(addressOf)])

    expect(stdout.replace(/[\d.]+ ms/g, 'N ms')).to.equal(`post-quantum  ${addressOf(nodes[0])}
  accepts     /tls/1.0.0, /noise
  peer        ${nodes[0].peerId} (Ed25519)
  handshake   /tls/1.0.0 with X25519MLKEM768 in N ms, no binding
  also        /noise with X25519

CLASSICAL     ${addressOf(nodes[1])}
  accepts     /tls/1.0.0
  peer        ${nodes[1].peerId} (Ed25519)
  handshake   /tls/1.0.0 with X25519 in N ms, no binding

UNVERIFIED    ${addressOf(nodes[2])}
  accepts     /mine/1
  reason      no key exchange of this peer could be read on /mine/1

1 of 3 post-quantum
`)
  })
})
