// Two hybrid nodes and one that has only the classical package, on loopback.
import { noise as stockNoise } from '@libp2p/noise'
import { tcp } from '@libp2p/tcp'
import { yamux } from '@libp2p/yamux'
import { createLibp2p } from 'libp2p'
import { noise, noiseHFS } from 'libp2p-noise-hfs'
import { describeProviders } from 'libp2p-noise-hfs/crypto'
import type { Libp2p } from '@libp2p/interface'
import type { Libp2pOptions } from 'libp2p'

const ECHO = '/example/echo/1.0.0'

const nodes = {
  alice: await startNode([noiseHFS(), noise()]),
  bob: await startNode([noiseHFS(), noise()]),
  carol: await startNode([stockNoise()])
}

try {
  print('Providers')

  for (const [primitive, provider] of Object.entries(await describeProviders())) {
    print(`  ${primitive.padEnd(19)}${provider}`)
  }

  print('\nalice and bob are hybrid, and carol is classical only.')

  await talk('alice', 'bob')
  await talk('alice', 'carol')
  await talk('carol', 'bob')

  print('\nThese are first handshakes, with cold code and negotiation included. `npm run bench` compares warm ones.')
} finally {
  await Promise.all(Object.values(nodes).map(async node => node.stop()))
}

async function startNode (connectionEncrypters: Libp2pOptions['connectionEncrypters']): Promise<Libp2p> {
  const node = await createLibp2p({
    addresses: { listen: ['/ip4/127.0.0.1/tcp/0'] },
    transports: [tcp()],
    streamMuxers: [yamux()],
    connectionEncrypters
  })

  await node.handle(ECHO, async stream => {
    for await (const chunk of stream) {
      stream.send(chunk)
    }

    await stream.close()
  })

  return node
}

async function talk (from: keyof typeof nodes, to: keyof typeof nodes): Promise<void> {
  const signal = AbortSignal.timeout(30_000)
  let started = performance.now()

  const connection = await nodes[from].dial(nodes[to].getMultiaddrs(), {
    signal,
    onProgress (event) {
      if (event.type === 'upgrader:encrypt-outbound-connection') {
        started = performance.now()
      }
    }
  })

  const elapsed = performance.now() - started
  const stream = await connection.newStream(ECHO, { signal })
  let echo = ''

  stream.send(new TextEncoder().encode(`hello from ${from}`))
  await stream.close({ signal })

  for await (const chunk of stream) {
    echo += new TextDecoder().decode(chunk.subarray())
  }

  print(`\n${from} -> ${to}`)
  print(`  peer       ${connection.remotePeer}`)
  print(`  protocol   ${connection.encryption}`)
  print(`  handshake  ${elapsed.toFixed(1)} ms`)
  print(`  echoed     ${echo}`)
}

function print (line: string): void {
  process.stdout.write(`${line}\n`)
}
