import assert from 'node:assert/strict'
import { execFileSync, spawn } from 'node:child_process'
import { once } from 'node:events'
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import path from 'node:path'
import { peerIdFromString } from '@libp2p/peer-id'
import { multiaddr } from '@multiformats/multiaddr'
import { eventually } from './eventually.ts'
import type { Libp2p } from '@libp2p/interface'
import type { Multiaddr } from '@multiformats/multiaddr'

export interface Kubo extends Pick<Libp2p, 'peerId' | 'getMultiaddrs'> {
  dial(address: Multiaddr | string): Promise<void>
  /** Stores a file, and gives its CID. */
  add(file: Uint8Array<ArrayBuffer>): Promise<string>
  stop(): Promise<void>
}

export interface KuboInit {
  /** Takes ML-KEM out of Go's TLS. */
  classical?: boolean
  /** A relay to listen on. */
  relay?: Multiaddr
  /** Loopback addresses of QUIC, WebTransport or WebRTC Direct, to listen on in place of TCP. */
  udp?: string[]
}

/** Runs a real Kubo on loopback, with a repo of its own. */
export async function startKubo ({ classical, relay, udp }: KuboInit = {}): Promise<Kubo> {
  const repo = mkdtempSync(path.join(tmpdir(), 'kubo-'))
  const env = { PATH: process.env.PATH, HOME: repo, IPFS_PATH: repo, IPFS_TELEMETRY: 'off', GODEBUG: classical === true ? 'tlsmlkem=0' : '' }

  try {
    execFileSync('ipfs', ['init', '--profile=test,autoconf-off', '--empty-repo'], { env, timeout: 60_000 })
  } catch (cause) {
    rmSync(repo, { recursive: true })
    throw new Error('This test needs Kubo\'s ipfs on the PATH. .ci/fleet installs it.', { cause })
  }

  const config = { ...JSON.parse(readFileSync(path.join(repo, 'config'), 'utf8')), ...loopbackOnly(relay, udp) }

  writeFileSync(path.join(repo, 'config'), JSON.stringify(config))

  const child = spawn('ipfs', ['daemon'], { env, stdio: ['ignore', 'ignore', 'pipe'], timeout: 600_000, killSignal: 'SIGKILL' })
  let stderr = ''

  child.stderr.on('data', text => { stderr += text })

  async function call (command: string, body?: FormData): Promise<any> {
    const port = readFileSync(path.join(repo, 'api'), 'utf8').split('/').at(-1)
    const response = await fetch(`http://127.0.0.1:${port}/api/v0/${command}`, { method: 'POST', body, signal: AbortSignal.timeout(30_000) })
    const answer: any = await response.json()

    assert.ok(response.ok, answer.Message)

    return answer
  }

  async function stop (): Promise<void> {
    if (child.kill('SIGKILL')) {
      await once(child, 'exit')
    }

    rmSync(repo, { recursive: true, force: true })
  }

  async function listAddresses (): Promise<Multiaddr[]> {
    const { Addresses } = await call('id')

    assert.ok(Addresses.length >= (udp?.length ?? 1), 'Kubo does not listen yet')

    return Addresses.map((address: string) => multiaddr(address))
  }

  const addresses = await eventually(listAddresses).catch(async cause => {
    await stop()
    throw new Error(`Kubo did not start. Its stderr:\n${stderr}`, { cause })
  })

  return {
    peerId: peerIdFromString(config.Identity.PeerID),
    getMultiaddrs: () => udp == null ? addresses.slice(0, 1) : addresses,
    dial: async target => call(`swarm/connect?arg=${target}`),
    async add (file) {
      const form = new FormData()

      form.set('file', new Blob([file]))

      return (await call('add', form)).Hash
    },
    stop
  }
}

/** Turns off each default that reaches the network, also those that the profiles have turned off already. */
function loopbackOnly (relay: Multiaddr | undefined, udp: string[] | undefined): object {
  const hasUdp = udp != null

  return {
    Addresses: { Swarm: udp ?? ['/ip4/127.0.0.1/tcp/0'], API: '/ip4/127.0.0.1/tcp/0', Gateway: [] },
    AutoConf: { Enabled: false },
    AutoNAT: { ServiceMode: 'disabled' },
    AutoTLS: { Enabled: false },
    Bootstrap: [],
    Discovery: { MDNS: { Enabled: false } },
    DNS: { Resolvers: {} },
    HTTPRetrieval: { Enabled: false },
    // Only a node that believes itself unreachable listens on a relay.
    Internal: { Libp2pForceReachability: 'private' },
    Ipns: { DelegatedPublishers: [] },
    Plugins: { Plugins: { telemetry: { Disabled: true } } },
    Provide: { Enabled: false },
    Routing: { Type: 'none', DelegatedRouters: [] },
    Swarm: {
      DisableNatPortMap: true,
      EnableHolePunching: false,
      RelayClient: { Enabled: relay != null, StaticRelays: relay == null ? [] : [relay] },
      RelayService: { Enabled: false },
      Transports: { Network: { QUIC: hasUdp, WebTransport: hasUdp, WebRTCDirect: hasUdp, Websocket: false } }
    },
    Version: { SwarmCheckEnabled: false }
  }
}
