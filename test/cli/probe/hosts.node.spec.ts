import dns from 'node:dns'
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { createServer as createHttpServer } from 'node:http'
import { connect } from 'node:net'
import { tmpdir } from 'node:os'
import path from 'node:path'
import { pipeline } from 'node:stream'
import { mock } from 'node:test'
import { createServer as createTlsServer } from 'node:tls'
import { tcp } from '@libp2p/tcp'
import { webSockets } from '@libp2p/websockets'
import { expect } from 'aegir/chai'
import { noise, noiseHFS } from '../../../src/index.ts'
import { portOf, startNode, stopAll } from '../../fixtures/nodes.ts'
import { closeServers, closedPort, listen, probe, runApart, serve } from './servers.ts'
import type { TestNode } from '../../fixtures/nodes.ts'

/** Each certificate is self-signed, and for the name localhost. */
const pem = (name: string): string => readFileSync(new URL(`certificates/${name}.pem`, import.meta.url), 'utf8')

const nodeOn = async (address: string, encrypters: any[]): Promise<TestNode> =>
  startNode(encrypters, { addresses: { listen: [address] }, transports: [tcp(), webSockets()] })

function resolveTo (...ips: string[]): void {
  mock.restoreAll()
  mock.method(dns.promises, 'lookup', async () => ips.map(address => ({ address })))
}

async function probeTrusting (certificates: string[], addresses: string[]): Promise<any[]> {
  const folder = mkdtempSync(path.join(tmpdir(), 'probe-'))
  const file = path.join(folder, 'trusted.pem')

  try {
    writeFileSync(file, certificates.map(pem).join(''))

    return JSON.parse((await runApart(['--json', ...addresses], { env: { NODE_EXTRA_CA_CERTS: file } })).stdout)
  } finally {
    rmSync(folder, { recursive: true })
  }
}

/** Ends TLS in front of `node`, and notes each connection's SNI and request. */
async function behindTls (node: TestNode, certificate: string, host?: string, port?: number): Promise<{ address: string, port: number, seen: string[] }> {
  const seen: string[] = []
  const server = createTlsServer({ key: pem('key'), cert: pem(certificate) }, dialer => {
    dialer.once('data', request => seen.push(`${dialer.servername} ${request}`))
    pipeline(dialer, connect(portOf(node.getMultiaddrs()[0]), '127.0.0.1'), dialer, () => {})
  })

  return { ...await listen(server, host, port), seen }
}

describe('noise-hfs probe, on its way to a host', () => {
  afterEach(async () => {
    mock.restoreAll()
    closeServers()
    await stopAll()
  })

  it('tells the faults of a WebSocket apart', async () => {
    const node = await nodeOn('/ip4/127.0.0.1/tcp/0/ws', [noiseHFS()])
    const gateway = await listen(createHttpServer((_, response) => response.writeHead(502).end()))
    const [valid, untrusted, expired] = await Promise.all(['valid', 'untrusted', 'expired'].map(async name => behindTls(node, name)))
    const cases = [
      [`/dns4/localhost/tcp/${valid.port}/wss`, 'null'],
      [`${untrusted.address}/tls/sni/localhost/ws`, 'its certificate is not trusted'],
      [`${expired.address}/tls/sni/localhost/ws`, 'its certificate has expired'],
      [`/dns4/localhost/tcp/${valid.port}/tls/sni/other.localhost/ws`, 'its certificate is for another name than other.localhost'],
      [`/dns4/localhost/tcp/${valid.port}/tls/sni/127.0.0.1/ws`, 'its certificate is for another name than 127.0.0.1'],
      [`${valid.address}/wss`, 'its certificate is for another name than 127.0.0.1'],
      [`${gateway.address}/ws`, 'the server answered HTTP 502 Bad Gateway'],
      [`${gateway.address}/wss`, 'the server\'s TLS failed (wrong version number)'],
      [`${(await serve(socket => socket.write('SSH-2.0\r\n'))).address}/ws`, 'the answer is not HTTP'],
      [`${await closedPort()}/wss`, 'the connection was refused']
    ]
    const results = await probeTrusting(['valid', 'expired'], cases.map(([address]) => address))

    cases.forEach(([address, cause], index) => expect(String(results[index].error), address).to.include(cause))
  })

  // Other systems have only one loopback address.
  if (process.platform !== 'linux') {
    return
  }

  it('connects to the address\'s own host, and gives the name only to SNI and Host', async () => {
    const [hybrid, classical] = [await nodeOn('/ip4/127.0.0.1/tcp/0/ws', [noiseHFS()]), await nodeOn('/ip4/127.0.0.1/tcp/0/ws', [noise()])]
    const atName = await behindTls(hybrid, 'valid')
    const atIp = await behindTls(classical, 'valid', '127.0.0.2', atName.port)
    const results = await probeTrusting(['valid'], ['', '/http-path/%40127.0.0.1%2Fa%3Fb'].map(path => `${atIp.address}/tls/sni/localhost/ws${path}`))

    for (const result of results) {
      expect(result).to.include({ postQuantum: false, error: null, peerId: classical.peerId.toString() })
    }

    expect(atName.seen).to.deep.equal([])
    expect(atIp.seen.map(text => text.split(' HTTP')[0])).to.have.members(['localhost GET /', 'localhost GET /@127.0.0.1/a?b'])
    expect(atIp.seen[0]).to.include(`Host: localhost:${atIp.port}\r\n`)
  })

  for (const suffix of ['', '/ws']) {
    it(`passes a name only if each of its addresses passes, over ${suffix === '' ? 'TCP' : 'WebSocket'}`, async () => {
      const port = portOf((await nodeOn(`/ip4/127.0.0.1/tcp/0${suffix}`, [noiseHFS()])).getMultiaddrs()[0])
      const classical = await nodeOn(`/ip4/127.0.0.2/tcp/${port}${suffix}`, [noise()])

      await nodeOn(`/ip4/127.0.0.3/tcp/${port}${suffix}`, [noiseHFS()])

      async function probeName (...ips: string[]): Promise<any> {
        resolveTo(...ips)

        return (await probe(`/dns/localhost/tcp/${port}${suffix}`))[0]
      }

      expect(await probeName('127.0.0.1', '127.0.0.3')).to.deep.include({ postQuantum: true, warnings: [] })
      expect(await probeName('127.0.0.1', '127.0.0.2', '127.0.0.3')).to.deep.include({
        postQuantum: false, peerId: classical.peerId.toString(), warnings: ['1 of the name\'s 3 addresses did not pass. This is the result of 127.0.0.2']
      })
      expect(await probeName('127.0.0.1', '127.0.0.4')).to.include({ postQuantum: false, error: 'unreachable: the connection was refused' })
      expect((await probeName(...Array.from({ length: 33 }, (_, index) => `127.0.0.${index + 1}`))).error).to.include('at most 32')
      expect((await probeName('0.0.0.0')).error).to.include('leads to a wildcard')

      // A family on which nothing listens is left out. Without IPv6 here, nothing shows that.
      const { error } = await probeName('::1')

      expect((await probeName('::1', '127.0.0.1')).postQuantum).to.equal(error === 'unreachable: the connection was refused')
    })
  }
})
