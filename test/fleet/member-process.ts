// One node of the fleet. It has a process to itself, since the Prometheus client's registry is global.
import { createServer } from 'node:http'
import { quic } from '@chainsafe/libp2p-quic'
import { generateKeyPair } from '@libp2p/crypto/keys'
import { identify } from '@libp2p/identify'
import { noise } from '@libp2p/noise'
import { ping } from '@libp2p/ping'
import { prometheusMetrics } from '@libp2p/prometheus-metrics'
import { tcp } from '@libp2p/tcp'
import { yamux } from '@libp2p/yamux'
import { multiaddr } from '@multiformats/multiaddr'
import { LevelDatastore } from 'datastore-level'
import { createLibp2p } from 'libp2p'
import { register } from 'prom-client'
import { classicalTls } from '../fixtures/tls.ts'
import { recipe } from './guide.ts'

const { stages } = await recipe('stages.ts')
const { logRefusals, stillClassical } = await recipe('watch.ts')
const setUps = {
  ...stages,
  stock: { connectionEncrypters: [noise()] },
  tls: { connectionEncrypters: [classicalTls()] },
  quic: { ...stages.observe, addresses: { listen: ['/ip4/127.0.0.1/udp/0/quic-v1'] }, transports: [quic({ ipv6: false })] }
}
const privateKey = await generateKeyPair('Ed25519')
const refusals: string[] = []
let datastore: LevelDatastore | undefined
let node: any

const commands = {
  async restart (setUp: string) {
    await node?.stop()
    await datastore?.close()
    datastore = new LevelDatastore(process.argv[2])
    await datastore.open()

    node = await createLibp2p({
      addresses: { listen: ['/ip4/127.0.0.1/tcp/0'] },
      transports: [tcp()],
      ...setUps[setUp],
      start: false,
      privateKey,
      datastore,
      metrics: prometheusMetrics({ collectDefaultMetrics: false }),
      streamMuxers: [yamux()],
      connectionManager: { inboundConnectionThreshold: 100 },
      services: { ...setUps[setUp].services, identify: identify(), ping: ping() }
    })

    if (node.services.postQuantum != null) {
      logRefusals(node.services.postQuantum, (line: string) => refusals.push(line))
    }

    await node.start()

    return { id: node.peerId.toString(), address: node.getMultiaddrs()[0].toString() }
  },

  /** Gives the connection's encryption, once a protocol has run on it. */
  async dial (address: string) {
    const signal = AbortSignal.timeout(20_000)
    const connection = await node.dial(multiaddr(address), { signal })

    await node.services.ping.ping(connection.remotePeer, { signal })

    return connection.encryption
  },

  bytes: async () => (await node.services.postQuantum.report()).bytes,
  metricsPort: () => (server.address() as any).port,
  takeRefusals: () => refusals.splice(0),
  stillClassical: async () => stillClassical(node.services.postQuantum),
  policy: async (method: string, ...args: string[]) => node.services.postQuantum[method](...args)
}

const server = createServer((_, response) => {
  register.metrics().then(text => response.end(text), () => response.destroy())
}).listen(0, '127.0.0.1')

process.on('disconnect', () => process.exit())
// libp2p rejects a write to a connection that has just closed with the close event, which has no message.
process.on('message', ([command, ...args]: any) => {
  Promise.resolve(commands[command](...args))
    .then(value => process.send?.({ value }), err => process.send?.({ error: err.message ?? `a ${err.type} event` }))
})
process.send?.({})
