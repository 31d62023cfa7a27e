// The application that each bundler is given. It uses every entry, and leaves the outcome for the check to read.
import { generateKeyPair } from '@libp2p/crypto/keys'
import { peerIdFromPrivateKey } from '@libp2p/peer-id'
import { multiaddrConnectionPair } from '@libp2p/utils'
import type { Logger } from '@libp2p/interface'
import type { NoiseHFS } from 'libp2p-noise-hfs'

// The entries load on demand: in one file with this application, they pass the 244 KiB at which webpack advises any application to split.
const entries = Promise.all([
  import('libp2p-noise-hfs'), import('libp2p-noise-hfs/channel'), import('libp2p-noise-hfs/noise'), import('libp2p-noise-hfs/crypto'), import('libp2p-noise-hfs/identity')
])

// The entries escape whole, so that no bundler can drop a part that it would warn about.
Object.assign(globalThis, { entries, outcome: Promise.all([overLibp2p(), overChannel(), kemName()]) })

async function overLibp2p (): Promise<string> {
  const [dialing, listening] = multiaddrConnectionPair()
  const [dialer, listener] = [await encrypter(dialing.log), await encrypter(listening.log)]
  const [outbound, inbound] = await Promise.all([dialer.secureOutbound(dialing), listener.secureInbound(listening)])
  const received = inbound.connection[Symbol.asyncIterator]().next()

  outbound.connection.send(new TextEncoder().encode(dialer.protocol))

  return new TextDecoder().decode((await received).value.subarray())
}

async function encrypter (log: Logger): Promise<NoiseHFS> {
  const [plugin] = await entries
  const privateKey = await generateKeyPair('Ed25519')

  return plugin.noiseHFS()({
    privateKey,
    peerId: peerIdFromPrivateKey(privateKey),
    logger: { forComponent: () => log },
    upgrader: { getStreamMuxers: () => new Map() }
  })
}

async function overChannel (): Promise<string> {
  const [, channel, engine] = await entries
  const protocols = [{ suite: await engine.suiteFromName('Noise_NNhfs_448+MLKEM1024_AESGCM_BLAKE2b') }]
  const [up, down] = [new TransformStream<Uint8Array, Uint8Array>(), new TransformStream<Uint8Array, Uint8Array>()]
  const [client, server] = await Promise.all([
    channel.connect({ readable: down.readable, writable: up.writable }, { protocols }),
    channel.accept({ readable: up.readable, writable: down.writable }, { protocols })
  ])
  const [{ value }] = await Promise.all([
    server.readable.getReader().read(),
    client.writable.getWriter().write(new TextEncoder().encode(client.protocol))
  ])

  return new TextDecoder().decode(value)
}

async function kemName (): Promise<string> {
  const [, , , crypto] = await entries

  return (await crypto.loadKem('MLKEM768', { providers: ['noble'] })).name
}
