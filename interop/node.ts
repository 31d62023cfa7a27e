// A js-libp2p node with the hybrid and the classical encrypter. README.md has the whole-node contract.
import { once } from 'node:events'
import { identify } from '@libp2p/identify'
import { peerIdFromString } from '@libp2p/peer-id'
import { ping } from '@libp2p/ping'
import { tcp } from '@libp2p/tcp'
import { yamux } from '@libp2p/yamux'
import { createLibp2p } from 'libp2p'
import { noise, noiseHFS } from '../src/index.ts'
import { runCommand, say } from './js/command.ts'
import { loopback, portOf } from './js/raw-tcp.ts'
import type { NoiseInit } from '../src/index.ts'

await runCommand({ peer: { type: 'string' }, 'transcript-binding': { type: 'string' } }, async ({ role, port, flags }) => {
  // Left out, the option gives the package's defaults. The package checks the mode.
  const mode = flags['transcript-binding']
  const init = (mode == null ? {} : { transcriptBinding: { mode } }) as NoiseInit

  if (role === 'dial' && flags.peer == null) {
    throw new Error('dial needs --peer')
  }

  const node = await createLibp2p({
    addresses: { listen: role === 'listen' ? [loopback(port).toString()] : [] },
    transports: [tcp()],
    connectionEncrypters: [noiseHFS(init), noise(init)],
    streamMuxers: [yamux()],
    services: { identify: identify(), ping: ping() }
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
