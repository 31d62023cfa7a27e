// An echo server that speaks hybridXX and hybridIK on one port, for five minutes.
//
//   node examples/tcp-server.ts [PORT]
/* eslint-disable no-console */
import { createServer } from 'node:net'
import { acceptor } from 'libp2p-noise-hfs/channel'
import { fingerprint, generateStaticKey, suiteFromName } from 'libp2p-noise-hfs/noise'
import { HOST, PROLOGUE, PROTOCOLS } from './tcp-shared.ts'
import type { AddressInfo, Socket } from 'node:net'

const protocols = await Promise.all([...PROTOCOLS.values()].map(async name => {
  const suite = await suiteFromName(name)

  return {
    suite,
    // A real server would keep its keys: see exportStaticKey and importStaticKey.
    staticKeyPair: await generateStaticKey(suite),
    // Anyone may use this one. A private server would look the key up here.
    verifyRemoteKey: () => true
  }
}))

const accept = acceptor({ protocols, prologue: PROLOGUE })

async function echo (socket: Socket): Promise<void> {
  socket.setTimeout(60_000, () => socket.destroy(new Error('idle for a minute')))

  const channel = await accept(socket)
  const { keyAlgorithm } = await suiteFromName(channel.protocol)

  await channel.readable.pipeTo(channel.writable)
  await channel.closed
  console.log(`Served ${channel.protocol} to ${fingerprint(keyAlgorithm.name, channel.remoteStaticKey as Uint8Array)}`)
}

const server = createServer({ noDelay: true }, socket => {
  echo(socket).catch((err: Error) => { console.log(`Dropped a client: ${err.message}`) })
})

server.maxConnections = 100
server.listen({ host: HOST, port: Number(process.argv[2] ?? 0), signal: AbortSignal.timeout(300_000) }, () => {
  const { port } = server.address() as AddressInfo

  console.log('Listening. Try one of these:')

  for (const { suite, staticKeyPair } of protocols) {
    // A hybridIK client encrypts to the server's key, so it needs all of it. In hybridXX a fingerprint is enough.
    const key = suite.pattern.name === 'hybridIK'
      ? Buffer.from(staticKeyPair.publicKey).toString('hex')
      : fingerprint(suite.keyAlgorithm.name, staticKeyPair.publicKey)

    console.log(`  echo hello | node examples/tcp-client.ts ${port} ${suite.pattern.name} ${key}`)
  }
})
