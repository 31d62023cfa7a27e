// A js-libp2p node with this package's encrypters, and TLS if asked. README.md has the whole-node contract.
import { once } from 'node:events'
import nodeTls from 'node:tls'
import { identify } from '@libp2p/identify'
import { mplex } from '@libp2p/mplex'
import { peerIdFromString } from '@libp2p/peer-id'
import { ping } from '@libp2p/ping'
import { tcp } from '@libp2p/tcp'
import { tls } from '@libp2p/tls'
import { yamux } from '@libp2p/yamux'
import { createLibp2p } from 'libp2p'
import { noise, noiseHFS, postQuantumPolicy, securityOf } from '../src/index.ts'
import { runCommand, say } from './js/command.ts'
import { IDENTITY_OPTIONS, identityOf } from './js/identity-options.ts'
import { loopback, portOf } from './js/raw-tcp.ts'
import type { NoiseInit } from '../src/index.ts'

const OPTIONS = {
  ...IDENTITY_OPTIONS,
  pin: { type: 'string' },
  peer: { type: 'string' },
  offer: { type: 'string' },
  'keep-order': { type: 'boolean' },
  'tls-groups': { type: 'string' },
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
    offerAllMuxers: flags['offer-all-muxers'],
    keepOrder: flags['keep-order']
  } as NoiseInit
  const { privateKey, identity } = await identityOf(flags)
  const hybridInit = { ...init, identity }
  const offer = (flags.offer as string | undefined)?.split(',')
  const encrypters = offer?.map(protocol => {
    return protocol === '/tls/1.0.0' ? tls() : protocol === '/noise' ? noise(init) : noiseHFS({ ...hybridInit, protocol })
  })
  const always = flags['require-post-quantum'] === true
  const pins = typeof flags.pin === 'string' ? Object.fromEntries([flags.pin.split('=')]) : undefined
  const policy = (always || pins != null) && { policy: postQuantumPolicy({ require: always ? 'always' : 'pinned', pins }) }

  if (role === 'dial' && flags.peer == null) {
    throw new Error('dial needs --peer')
  }

  // @libp2p/tls has no option for the groups.
  if (typeof flags['tls-groups'] === 'string') {
    nodeTls.DEFAULT_ECDH_CURVE = flags['tls-groups']
  }

  const node = await createLibp2p({
    privateKey,
    addresses: { listen: role === 'listen' ? [loopback(port).toString()] : [] },
    transports: [tcp()],
    connectionEncrypters: encrypters ?? [noiseHFS(hybridInit), noise(init)],
    streamMuxers: flags['mplex-first'] === true ? [mplex(), yamux()] : [yamux()],
    services: { identify: identify(), ping: ping(), ...policy }
  })

  say('LOCAL', node.peerId)

  node.addEventListener('connection:open', ({ detail: connection }) => {
    const { keyExchange, postQuantum, fingerprint } = securityOf(connection)

    say('PEER', connection.remotePeer)
    say('SECURITY', connection.encryption)
    say('MUXER', connection.multiplexer)
    say('KEY_EXCHANGE', keyExchange)
    say('POST_QUANTUM', postQuantum)

    if (fingerprint != null) {
      say('PEER_FINGERPRINT', fingerprint)
    }
  })

  // A listener stays up after a refusal, so that it is the policy that keeps the dialer out.
  node.services.policy?.addEventListener('refusal', ({ detail }) => {
    say('REFUSED', detail.protocol)
    say('REFUSAL_REASON', detail.reason)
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
