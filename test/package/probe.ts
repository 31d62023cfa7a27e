// The installed `probe` command, from a project without its optional packages to one with all of them.
import { execFile } from 'node:child_process'
import { once } from 'node:events'
import { readFileSync } from 'node:fs'
import { createServer as createHttpServer } from 'node:http'
import { connect, createServer } from 'node:net'
import path from 'node:path'
import { pipeline } from 'node:stream'
import { createServer as createTlsServer } from 'node:tls'
import { circuitRelayServer, circuitRelayTransport } from '@libp2p/circuit-relay-v2'
import { identify } from '@libp2p/identify'
import { noise as stockNoise } from '@libp2p/noise'
import { tcp } from '@libp2p/tcp'
import { tls } from '@libp2p/tls'
import { webSockets } from '@libp2p/websockets'
import { yamux } from '@libp2p/yamux'
import { expect } from 'aegir/chai'
import { createLibp2p } from 'libp2p'
import { noise, noiseHFS } from '../../src/index.ts'
import { TLS, classicalTls, tlsWith } from '../fixtures/tls.ts'
import { installInEmptyProject, npm, root, run, temporaryDirectory } from './pack.ts'
import { PACKAGE, tarball } from './tarball.ts'
import type { Libp2pOptions } from 'libp2p'
import type { AddressInfo, Server, Socket } from 'node:net'

const HYBRID = '/noise-mlkem768-hfs/0.2.0'

type Stops = Array<() => unknown>

export async function checkProbe (): Promise<string> {
  const stops: Stops = []

  try {
    return await probeEveryKind(stops)
  } finally {
    await Promise.all(stops.map(async stop => stop()))
  }
}

async function probeEveryKind (stops: Stops): Promise<string> {
  const cwd = await installInEmptyProject([await tarball(), '--omit=optional'])
  const [ours, oursByWebSocket] = await startNode([noiseHFS(), noise()], stops)
  const [stock] = await startNode([stockNoise()], stops)

  expect((await command(cwd, ['providers'])).stdout).to.include('not sodium-native: ')

  const relayed = await startRelayedNode(stops)

  // Each message's command is run, and must be enough.
  for (const [address, missing] of [[ours, '@libp2p/multistream-select @libp2p/tcp @libp2p/utils'], [oursByWebSocket, 'ws'], [relayed, '@libp2p/yamux']]) {
    const refusal = await command(cwd, ['probe', address])

    expect(refusal).to.include({ code: 2, stdout: '' })
    expect(refusal.stderr).to.include(`Run: npm install ${missing}\n`)
    await npm(['install', ...missing.split(' ')], { cwd })
    expect(await command(cwd, ['probe', address])).to.include({ code: 0, stderr: '' })
  }

  // Without @libp2p/tls the probes above have worked, and only a peer that accepts TLS goes unjudged.
  const [hybridTls, hybridTlsByWebSocket] = await startNode([tls(), stockNoise()], stops)
  const unverified = await command(cwd, ['probe', hybridTls])

  expect(unverified).to.include({ code: 1, stderr: '' })
  expect(unverified.stdout).to.match(/^UNVERIFIED /).and.include('Run: npm install @libp2p/tls\n')
  await npm(['install', '@libp2p/tls'], { cwd })

  const [trusted, untrusted] = [await selfSigned(), await selfSigned()]
  const behindTls = async (certificate: string): Promise<string> =>
    listen(tlsProxy((await startNode([noiseHFS()], stops))[1], certificate), stops)

  const closed = createServer()
  const cases: Array<[address: string, protocols: string[], error: RegExp]> = [
    [ours, [HYBRID, '/noise'], /^null$/],
    [oursByWebSocket, [HYBRID, '/noise'], /^null$/],
    [`${await behindTls(trusted)}/wss`, [HYBRID], /^null$/],
    [`${await behindTls(trusted)}/tls/ws`, [HYBRID], /^null$/],
    [`${await behindTls(untrusted)}/wss`, [], /its certificate is not trusted/],
    [relayed, [HYBRID, '/noise'], /^null$/],
    [stock, ['/noise'], /^null$/],
    [hybridTls, [TLS, '/noise'], /^null$/],
    [hybridTlsByWebSocket, [TLS, '/noise'], /^null$/],
    [(await startNode([classicalTls(), stockNoise()], stops))[0], ['/noise', TLS], /^null$/],
    [(await startNode([tls()], stops, { denyInboundEncryptedConnection: () => true }))[0], [TLS], /the peer hung up/],
    [await listen(strippingProxy((await startNode([noiseHFS(), noise()], stops))[0]), stops), ['/noise'], /^downgrade: /],
    [await listen(createServer(), stops), [], /^no answer within 3 s/],
    [`${await listen(createServer(), stops)}/ws`, [], /no WebSocket opened within 3 s/],
    [await listen(createHttpServer(), stops), [], /it sent "HTTP\/1.1 400/],
    [await listen(closed, stops), [], /the connection was refused/]
  ]

  const strictCases = [...await startNode([noiseHFS(), tlsWith('X25519MLKEM768')], stops), (await startNode([tls()], stops))[0]]

  closed.close()

  const { peerDependencies } = JSON.parse(readFileSync(path.join(root, 'package.json'), 'utf8'))
  const lowest = Object.entries<string>(peerDependencies).map(([name, range]) => `${name}@${range.slice(1)}`)

  for (const project of [cwd, await installInEmptyProject([await tarball(), ...lowest])]) {
    const args = ['probe', '--json', '--timeout', '3', ...cases.map(([address]) => address)]
    const { code, stdout, stderr } = await command(project, args, { ...process.env, NODE_EXTRA_CA_CERTS: trusted })

    expect({ code, stderr }).to.deep.equal({ code: 1, stderr: '' })

    for (const [index, [address, protocols, error]] of cases.entries()) {
      const result = JSON.parse(stdout)[index]
      const postQuantum = protocols.includes(HYBRID) || [hybridTls, hybridTlsByWebSocket].includes(address)

      expect(String(result.error), address).to.match(error)
      expect(result).to.deep.include({ address, protocols, postQuantum, unverified: null })
      expect(result.keyExchange === 'X25519MLKEM768', address).to.equal(postQuantum)
    }

    // Keeping TLS to classical groups depends on the version of @libp2p/tls.
    const strict = JSON.parse((await command(project, ['probe', '--json', '--strict', ...strictCases])).stdout)

    expect(strict.map(({ postQuantum, unverified }: any) => unverified ?? postQuantum)).to.deep.equal([true, true, false])
  }

  return `${cases.length} kinds of listener, with the newest and the lowest optional packages`
}

async function command (cwd: string, args: string[], env = process.env): Promise<{ code: unknown, stdout: string, stderr: string }> {
  const bin = path.join(cwd, 'node_modules', PACKAGE, 'dist/src/cli/bin.js')

  return new Promise(resolve => {
    execFile(process.execPath, [bin, ...args], { cwd, env, timeout: 60_000 }, (err, stdout, stderr) => {
      resolve({ code: err == null ? 0 : err.code, stdout, stderr })
    })
  })
}

/** Gives its TCP address and its WebSocket address. It has libp2p's default limits. */
async function startNode (
  connectionEncrypters: Libp2pOptions['connectionEncrypters'], stops: Stops, connectionGater: Libp2pOptions['connectionGater'] = {}
): Promise<string[]> {
  const node = await createLibp2p({
    addresses: { listen: ['/ip4/127.0.0.1/tcp/0', '/ip4/127.0.0.1/tcp/0/ws'] },
    transports: [tcp(), webSockets()],
    streamMuxers: [yamux()],
    connectionEncrypters,
    connectionGater
  })

  stops.push(async () => node.stop())

  return node.getMultiaddrs().map(String).sort((one, other) => Number(one.includes('/ws/')) - Number(other.includes('/ws/')))
}

async function startRelayedNode (stops: Stops): Promise<string> {
  const common = { streamMuxers: [yamux()], connectionEncrypters: [noiseHFS(), noise()] }
  const relay = await createLibp2p({
    ...common, addresses: { listen: ['/ip4/127.0.0.1/tcp/0'] }, transports: [tcp()], services: { identify: identify(), relay: circuitRelayServer() }
  })

  stops.push(async () => relay.stop())

  const node = await createLibp2p({
    ...common, addresses: { listen: [`${relay.getMultiaddrs()[0]}/p2p-circuit`] }, transports: [tcp(), circuitRelayTransport()], services: { identify: identify() }
  })

  stops.push(async () => node.stop())

  return String(node.getMultiaddrs()[0])
}

function strippingProxy (target: string): Server {
  return createServer(dialer => {
    const listener = connect(Number(target.split('/')[4]), '127.0.0.1').on('error', () => dialer.destroy())

    listener.pipe(dialer)
    dialer.on('data', chunk => listener.write(chunk.toString('latin1').replace(HYBRID, HYBRID.toUpperCase()), 'latin1'))
    dialer.on('close', () => listener.destroy())
  })
}

/** Gives the path of one file with a key and its certificate for 127.0.0.1. */
async function selfSigned (): Promise<string> {
  const file = path.join(temporaryDirectory('certificate'), 'loopback.pem')
  const flags = 'req -x509 -newkey ed25519 -nodes -subj /CN=loopback -addext subjectAltName=IP:127.0.0.1'

  await run('openssl', [...flags.split(' '), '-keyout', file, '-out', file])

  return file
}

/** Ends TLS in front of a WebSocket listener, as a reverse proxy does. */
function tlsProxy (target: string, certificate: string): Server {
  const pem = readFileSync(certificate)

  return createTlsServer({ key: pem, cert: pem }, dialer => {
    pipeline(dialer, connect(Number(target.split('/')[4]), '127.0.0.1'), dialer, () => {})
  })
}

async function listen (server: Server, stops: Stops): Promise<string> {
  server.on('connection', (socket: Socket) => {
    socket.on('error', () => {})
    stops.push(() => socket.destroy())
  })
  stops.push(() => server.close())
  await once(server.listen(0, '127.0.0.1'), 'listening')

  return `/ip4/127.0.0.1/tcp/${(server.address() as AddressInfo).port}`
}
