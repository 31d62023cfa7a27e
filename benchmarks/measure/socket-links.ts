// Links without libp2p. Each stream is a loopback TCP connection of its own.
import { once } from 'node:events'
import { createConnection, createServer } from 'node:net'
import { Duplex } from 'node:stream'
import tls from 'node:tls'
import { accept, connect, duplexOptions } from 'libp2p-noise-hfs/channel'
import { generateStaticKey, suiteFromName } from 'libp2p-noise-hfs/noise'
import { selfSigned } from './certificate.ts'
import { SERVICES } from './services.ts'
import type { ByteStream } from './byte-stream.ts'
import type { Link } from './services.ts'
import type { Channel } from 'libp2p-noise-hfs/channel'
import type { AddressInfo, Server } from 'node:net'

const HOST = '127.0.0.1'
const TLS_CIPHER = 'TLS_AES_256_GCM_SHA384'

export async function channelLink (cipher: 'AESGCM' | 'ChaChaPoly', adapt: (channel: Channel) => ByteStream): Promise<Link> {
  const suite = await suiteFromName(`Noise_NKhfs_25519+MLKEM768_${cipher}_SHA256`)
  const staticKeyPair = await generateStaticKey(suite)

  return async (service) => {
    const server = createServer({ noDelay: true })
    const socket = createConnection({ host: HOST, port: await listen(server), noDelay: true })
    const [near, far] = await Promise.all([
      connect(socket, { protocols: [{ suite, remoteStaticKey: staticKeyPair.publicKey }] }),
      once(server, 'connection').then(async ([inbound]) => accept(inbound, { protocols: [{ suite, staticKeyPair }] }))
    ])

    server.close()
    expectNegotiated(near.protocol, suite.name)
    SERVICES[service](adapt(far))

    return adapt(near)
  }
}

export function tlsLink (): Link {
  const options = { minVersion: 'TLSv1.3', ciphers: TLS_CIPHER } as const
  const { key, cert } = selfSigned('localhost')

  return async (service) => {
    const server = tls.createServer({ ...options, key, cert, noDelay: true })
    const near = tls.connect({ ...options, ca: cert, servername: 'localhost', host: HOST, port: await listen(server) }).setNoDelay()
    const [[far]] = await Promise.all([once(server, 'secureConnection'), once(near, 'secureConnect')])

    server.close()
    expectNegotiated(near.getCipher().standardName, TLS_CIPHER)
    SERVICES[service](fromDuplex(far))

    return fromDuplex(near)
  }
}

export function asNodeStream (channel: Channel): ByteStream {
  return fromDuplex(new Duplex(duplexOptions(channel)))
}

export function asWebStreams ({ readable, writable }: Channel): ByteStream {
  const writer = writable.getWriter()

  return {
    send (data) {
      // A failure also rejects `ready`, and ends the reading.
      writer.write(data as Uint8Array).catch(() => {})

      return (writer.desiredSize ?? 0) > 0
    },
    drained: async () => writer.ready,
    close: async () => writer.close(),
    listen (onData, onEnd) {
      const reader = readable.getReader()

      async function read (): Promise<void> {
        for (let next = await reader.read(); !next.done; next = await reader.read()) {
          onData(next.value)
        }
      }

      read().then(() => { onEnd() }, onEnd)
    }
  }
}

function fromDuplex (duplex: Duplex): ByteStream {
  return {
    send: data => duplex.write(data),
    drained: async () => once(duplex, 'drain'),
    close: async () => { duplex.end() },
    listen (onData, onEnd) {
      duplex.on('data', onData).on('end', onEnd).on('error', onEnd)
    }
  }
}

async function listen (server: Server): Promise<number> {
  await once(server.listen(0, HOST), 'listening')

  return (server.address() as AddressInfo).port
}

function expectNegotiated (actual: string, expected: string): void {
  if (actual !== expected) {
    throw new Error(`the ends negotiated ${actual}, not ${expected}`)
  }
}
