import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import path from 'node:path'
import { circuitRelayServer, circuitRelayTransport } from '@libp2p/circuit-relay-v2'
import { identify } from '@libp2p/identify'
import { noise as stockNoise } from '@libp2p/noise'
import { tcp } from '@libp2p/tcp'
import { tls } from '@libp2p/tls'
import { webSockets } from '@libp2p/websockets'
import { yamux } from '@libp2p/yamux'
import { expect } from 'aegir/chai'
import { noise, noiseHFS, postQuantumPolicy } from '../../../src/index.ts'
import { HYBRID, startNode, stopAll, stopLater } from '../../fixtures/nodes.ts'
import { classicalTls } from '../../fixtures/tls.ts'
import { lastingStore } from '../../libp2p/policy/marks.ts'
import { run } from '../run.ts'
import { closedPort, probe } from './servers.ts'
import type { TestNode } from '../../fixtures/nodes.ts'

const policy = (require: any): object => ({ policy: postQuantumPolicy({ require }) })
const addressOf = (node: TestNode): string => String(node.getMultiaddrs()[0])

/** It has libp2p's default limits, and pings often. */
async function startRelay (encrypters: any[], services = {}, suffix = '', datastore?: object): Promise<TestNode> {
  return startNode(encrypters, {
    datastore,
    addresses: { listen: [`/ip4/127.0.0.1/tcp/0${suffix}`] },
    transports: [tcp(), webSockets()],
    connectionManager: {},
    connectionMonitor: { pingInterval: 300 },
    services: { identify: identify(), relay: circuitRelayServer(), ...services }
  })
}

async function behind (relay: TestNode, encrypters: any[], services = {}, datastore?: object): Promise<TestNode> {
  return startNode(encrypters, {
    datastore,
    addresses: { listen: [`${addressOf(relay)}/p2p-circuit`] },
    transports: [tcp(), webSockets(), circuitRelayTransport()],
    connectionManager: {},
    services: { identify: identify(), ...services }
  })
}

describe('noise-hfs probe, through a relay', function () {
  this.timeout(60_000)

  afterEach(stopAll)

  it('judges the peer, whatever the relay speaks', async () => {
    const [stock, hybrid, onTls] = [await startRelay([stockNoise()]), await startRelay([noiseHFS(), noise()], {}, '/ws'), await startRelay([tls()])]
    const nodes = [await behind(stock, [noiseHFS(), noise()], policy('known-peers')), await behind(hybrid, [stockNoise()]), await behind(onTls, [tls()])]
    const results = await probe(...nodes.map(addressOf))

    expect(results.map(({ error, postQuantum }) => error ?? postQuantum)).to.deep.equal([true, false, true])
    expect(results.map(({ peerId }) => peerId)).to.deep.equal(nodes.map(({ peerId }) => String(peerId)))
    expect(results[0]).to.deep.include({ protocols: [HYBRID, '/noise'], refused: [], binding: true, warnings: [] })
    expect(await nodes[0].services.policy.listKnownPeers()).to.deep.equal([])
    expect(nodes[0].seen).to.deep.equal([])
  })

  it('is strict with the peer', async () => {
    const relay = await startRelay([noiseHFS(), noise()], policy('always'))
    const all = [noiseHFS(), tls(), noise()]
    const nodes = [await behind(relay, all, policy('always')), await behind(relay, all, policy(() => true)), await behind(relay, all, policy('known-peers'))]
    const results = await probe('--strict', ...nodes.map(addressOf))

    expect(results.map(({ error, unverified, postQuantum }) => error ?? unverified ?? postQuantum)).to.deep.equal([true, true, false])
    expect(results[2].classical).to.include('/tls/1.0.0, /noise')
  })

  it('does not take a refusal for strictness from a peer that has marked it as a relay', async () => {
    const outer = await startRelay([noiseHFS()])
    const both = await startNode([noiseHFS(), noise()], {
      addresses: { listen: ['/ip4/127.0.0.1/tcp/0', `${addressOf(outer)}/p2p-circuit`] },
      transports: [tcp(), circuitRelayTransport()],
      services: { identify: identify(), relay: circuitRelayServer(), ...policy('known-peers') }
    })
    const [direct, relayed] = [false, true].map(wanted => both.getMultiaddrs().map(String).find(text => text.includes('p2p-circuit') === wanted))
    const [result] = await probe('--strict', relayed, `${direct}/p2p-circuit/p2p/${outer.peerId}`)

    expect(result).to.deep.include({ postQuantum: false, peerId: String(both.peerId) })
    expect(result.classical).to.include('refuse a classical connection on /noise')
  })

  it('does not take a refusal for strictness from a peer that shares its marks with the relay', async () => {
    const datastore = lastingStore()
    const relay = await startRelay([noiseHFS(), noise()], policy('known-peers'), '', datastore)
    const [result] = await probe('--strict', addressOf(await behind(relay, [noiseHFS(), noise()], policy('known-peers'), datastore)))

    expect(result.classical).to.include('refuse a classical connection on /noise')
  })

  for (const cut of ['link', 'handshake']) {
    it(`does not pass a peer that dials classically, if the ${cut} is cut once on /noise`, async () => {
      const relay = await startRelay([noiseHFS(), noise()])
      const node = await behind(relay, [noise(), noiseHFS({ keepOrder: true })])
      const encrypter = (node as any).components.upgrader.getConnectionEncrypters().get('/noise')
      const { secureInbound } = encrypter

      encrypter.secureInbound = async () => {
        encrypter.secureInbound = secureInbound
        await new Promise(resolve => setTimeout(resolve, 100))

        if (cut === 'link') {
          relay.getConnections().find(({ remotePeer }) => !remotePeer.equals(node.peerId))?.abort(new Error('restarted'))
        }

        throw new Error('an accident')
      }

      const [{ postQuantum, unverified, classical }] = await probe(addressOf(node))

      expect(postQuantum).to.equal(false)
      expect(cut === 'link' ? unverified : classical).to.include(cut === 'link' ? 'the relay failed' : 'its own dials are classical')
    })
  }

  it('says what went wrong at the relay', async () => {
    const [relay, other] = [await startRelay([noiseHFS()]), await startNode([noiseHFS()])]
    const cases = [
      [addressOf(relay), 'the peer has no reservation there'],
      [addressOf(other), 'it is no relay'],
      [`${await closedPort()}/p2p/${relay.peerId}`, 'unreachable: the connection was refused'],
      [addressOf(relay).replace(String(relay.peerId), String(other.peerId)), `another peer answered: expected ${other.peerId}, but this is ${relay.peerId}`]
    ]
    const results = await probe(...cases.map(([address]) => `${address}/p2p-circuit/p2p/${other.peerId}`))

    expect(results.map(({ error }) => error)).to.deep.equal(cases.map(([, cause]) => `the relay failed: ${cause}`))
  })

  for (const [name, encrypter] of [['Noise', noiseHFS], ['TLS', tls]] as const) {
    it(`gives up on a relay that floods it with pings, over ${name}`, async () => {
      const pings = Buffer.alloc(12 * 100_000, Uint8Array.of(0, 2, 0, 1, 0, 0, 0, 0, 0, 0, 0, 1))
      const flooding = (): any => ({
        protocol: yamux()().protocol,
        createStreamMuxer (stream: any) {
          setTimeout(() => stream.send(pings))

          return Object.assign(new EventTarget(), { streams: [], close: async () => {}, abort () {} })
        }
      })
      const relay = await startNode([encrypter()], { streamMuxers: [flooding], connectionMonitor: { enabled: false } })
      const [{ error }] = await probe(`${addressOf(relay)}/p2p-circuit/p2p/${relay.peerId}`)

      expect(error).to.equal('the relay failed: it sent more than 1 MiB, which no probe needs')
    })
  }

  for (const require of ['known-peers', 'always']) {
    it(`leaves a lasting identity unmarked at a relay under ${require}`, async () => {
      const folder = mkdtempSync(path.join(tmpdir(), 'probe-'))
      const relay = await startRelay([noiseHFS(), noise()], policy(require))
      const node = await behind(relay, [noiseHFS(), classicalTls(), noise()], policy(() => true))
      const refused = new Set<string>()

      stopLater(() => { rmSync(folder, { recursive: true }) })
      node.services.policy.addEventListener('refusal', ({ detail }: any) => refused.add(String(detail.peerId)))

      const { code, stdout, stderr } = await run(['probe', '--strict', '--identity', path.join(folder, 'probe.key'), addressOf(node)])
      const id = stderr.trim().split(' ').pop()

      expect(code, stdout).to.equal(0)
      expect((await relay.services.policy.listKnownPeers()).map(String)).to.not.include(id)
      expect([...refused].map(peer => peer === id)).to.deep.equal([require !== 'always'])
      expect(stdout.includes('--identity was not used here')).to.equal(require === 'always')
    })
  }
})
