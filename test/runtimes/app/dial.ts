// What every runtime and browser does: a real libp2p node dials the listener and has bytes echoed.
import { yamux } from '@libp2p/yamux'
import { multiaddr } from '@multiformats/multiaddr'
import { createLibp2p } from 'libp2p'
import { noise, noiseHFS } from 'libp2p-noise-hfs'
import { describeProviders } from 'libp2p-noise-hfs/crypto'
import { sign } from './sign.ts'
import type { SignReport } from './sign.ts'
import type { Stream } from '@libp2p/interface'
import type { Libp2pOptions } from 'libp2p'
import type { ProviderReport } from 'libp2p-noise-hfs/crypto'

export interface Target {
  address: string
  protocol: string
}

export interface DialReport {
  localPeer: string
  remotePeer: string
  encryption: string | undefined
  /** The lengths of the messages that came back unchanged. */
  echoed: number[]
  providers: ProviderReport
  /** An ML-DSA signature over `localPeer`. */
  signed: SignReport
}

export async function dial (transports: Libp2pOptions['transports'], { address, protocol }: Target): Promise<DialReport> {
  const signal = AbortSignal.timeout(60_000)
  const node = await createLibp2p({
    transports,
    connectionEncrypters: [noiseHFS(), noise()],
    streamMuxers: [yamux()],

    // libp2p's browser build refuses loopback and ws:// by default.
    connectionGater: { denyDialMultiaddr: () => false }
  })

  try {
    const connection = await node.dial(multiaddr(address), { signal })
    const echoed: number[] = []

    for (const length of [16, 65_536]) {
      echoed.push(await echo(await connection.newStream(protocol, { signal }), length))
    }

    return {
      localPeer: node.peerId.toString(),
      remotePeer: connection.remotePeer.toString(),
      encryption: connection.encryption,
      echoed,
      providers: await describeProviders(),
      signed: await sign(node.peerId.toString())
    }
  } finally {
    await node.stop()
  }
}

async function echo (stream: Stream, length: number): Promise<number> {
  const sent = crypto.getRandomValues(new Uint8Array(length))
  let received = 0

  stream.send(sent.slice())

  for await (const chunk of stream) {
    const expected = sent.subarray(received)

    if (chunk.subarray().some((byte, index) => byte !== expected[index])) {
      throw new Error(`the echo of ${length} bytes differs after byte ${received}`)
    }

    received += chunk.byteLength

    if (received >= length) {
      break
    }
  }

  await stream.close()

  return received
}
