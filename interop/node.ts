// A js-libp2p node with the hybrid and the classical encrypter. README.md has the whole-node contract.
import { once } from 'node:events'
import { identify } from '@libp2p/identify'
import { mplex } from '@libp2p/mplex'
import { peerIdFromString } from '@libp2p/peer-id'
import { ping } from '@libp2p/ping'
import { tcp } from '@libp2p/tcp'
import { yamux } from '@libp2p/yamux'
import { createLibp2p } from 'libp2p'
import { noise, noiseHFS, postQuantumPolicy } from '../src/index.ts'
import { runCommand, say } from './js/command.ts'
import { loopback, portOf } from './js/raw-tcp.ts'
import type { NoiseInit } from '../src/index.ts'

const OPTIONS = {
  peer: { type: 'string' },
  offer: { type: 'string' },
  'mplex-first': { type: 'boolean' },
  'offer-all-muxers': { type: 'boolean' },
  'transcript-binding': { type: 'string' },
  'require-post-quantum': { type: 'boolean' }
} as const

await runCommand(OPTIONS, async ({ role, port, flags }) => {
  // Left out, an option gives the package's defaults. The package checks the mode.
  const mode = flags['transcript-binding']
  const init = {
    transcriptBinding: mode == null ? undefined : { mode },
    offerAllMuxers: flags['offer-all-muxers']
  } as NoiseInit
  const offer = (flags.offer as string | undefined)?.split(',')
  const encrypters = offer?.map(protocol => (protocol === '/noise' ? noise : noiseHFS)({ ...init, protocol }))
  const policy = flags['require-post-quantum'] === true && { policy: postQuantumPolicy({ require: 'always' }) }

  if (role === 'dial' && flags.peer == null) {
    throw new Error('dial needs --peer')
  }

  const node = await createLibp2p({
    addresses: { listen: role === 'listen' ? [loopback(port).toString()] : [] },
    transports: [tcp()],
    connectionEncrypters: encrypters ?? [noiseHFS(init), noise(init)],
    streamMuxers: flags['mplex-first'] === true ? [mplex(), yamux()] : [yamux()],
    services: { identify: identify(), ping: ping(), ...policy }
  })

  say('LOCAL', node.peerId)

  node.addEventListener('connection:open', ({ detail: connection }) => {
    say('PEER', connection.remotePeer)
    say('SECURITY', connection.encryption)
    say('MUXER', connection.multiplexer)
  })

  if (role === 'listen') {
    say('READY', portOf(node.getMultiaddrs()[0]))
    await once(node, 'connection:close')
  } else {
    const address = loopback(port).encapsulate(`/p2p/${peerIdFromString(String(flags.peer))}`)

    say('PING', `${await node.services.ping.ping(address)}ms`)
  }

  await node.stop()
})
