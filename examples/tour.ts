// One node meets each kind of peer on loopback, refuses a downgrade and a wrong key, and reports where it stands.
import { rejects } from 'node:assert/strict'
import { randomBytes } from 'node:crypto'
import { generateKeyPair } from '@libp2p/crypto/keys'
import { noise as stockNoise } from '@libp2p/noise'
import { tcp } from '@libp2p/tcp'
import { tls } from '@libp2p/tls'
import { yamux } from '@libp2p/yamux'
import { createLibp2p } from 'libp2p'
import { noise, noiseHFS, postQuantumPolicy, securityOf } from 'libp2p-noise-hfs'
import { mlDsaIdentity } from 'libp2p-noise-hfs/identity'
import type { Libp2p, PrivateKey } from '@libp2p/interface'
import type { Libp2pOptions } from 'libp2p'

const ECHO = '/example/echo/1.0.0'

// The marks are in memory here. The policy's warning of that is printed with the report.
const alice = await createLibp2p({
  transports: [tcp()],
  streamMuxers: [yamux()],
  connectionEncrypters: [noiseHFS({ identity: mlDsaIdentity() }), tls(), noise()],
  services: { postQuantum: postQuantumPolicy({ require: 'known-peers', onWarning: () => {} }) }
})

const bobsKey = await generateKeyPair('Ed25519')
const carolsKey = await generateKeyPair('Ed25519')

try {
  print('alice has [noiseHFS(), tls(), noise()], an ML-DSA identity and the policy known-peers. She dials each peer in turn.')

  await withPeer('bob has this package, and proves an ML-DSA key', [noiseHFS({ identity: mlDsaIdentity() })], bobsKey, talk)
  await withPeer('carol has only @libp2p/tls', [tls()], carolsKey, talk)
  await withPeer('dave has only @libp2p/noise', [stockNoise()], await generateKeyPair('Ed25519'), talk)
  await withPeer('carol is back with only /noise, as after a downgrade', [stockNoise()], carolsKey, expectRefusal)
  await withPeer('an impostor has bob\'s classical key, but not his ML-DSA key', [noiseHFS({ identity: mlDsaIdentity({ seed: randomBytes(32) }) })], bobsKey, expectRefusal)

  const { bytes, classicalPeers, warnings } = await alice.services.postQuantum.report()

  print('\nalice\'s report')
  print(`  bytes            ${bytes.postQuantum} post-quantum, ${bytes.classical} classical, ${bytes.unverified} unverified`)
  print(`  classical peers  ${classicalPeers.map(({ peerId }) => peerId).join(', ')}`)
  print(`  warnings         ${warnings.join('; ')}`)
} finally {
  await alice.stop()
}

async function withPeer (title: string, connectionEncrypters: Libp2pOptions['connectionEncrypters'], privateKey: PrivateKey, meet: (peer: Libp2p) => Promise<void>): Promise<void> {
  const peer = await createLibp2p({
    privateKey,
    addresses: { listen: ['/ip4/127.0.0.1/tcp/0'] },
    transports: [tcp()],
    streamMuxers: [yamux()],
    connectionEncrypters
  })

  await peer.handle(ECHO, async stream => {
    for await (const chunk of stream) {
      stream.send(chunk)
    }

    await stream.close()
  })

  try {
    print(`\n${title}`)
    await meet(peer)
  } finally {
    await peer.stop()
  }
}

async function talk (peer: Libp2p): Promise<void> {
  const connection = await alice.dial(peer.getMultiaddrs())
  const { postQuantum, keyExchange, fingerprint } = securityOf(connection)
  const stream = await connection.newStream(ECHO)
  let echo = ''

  stream.send(new TextEncoder().encode('hello'))
  await stream.close()

  for await (const chunk of stream) {
    echo += new TextDecoder().decode(chunk.subarray())
  }

  print(`  peer             ${connection.remotePeer}`)
  print(`  protocol         ${connection.encryption}`)
  print(`  key exchange     ${keyExchange}, which is ${postQuantum ? 'post-quantum' : 'classical'}`)
  print(`  ML-DSA key       ${fingerprint ?? 'none'}`)
  print(`  echoed           ${echo}`)

  await connection.close()
}

async function expectRefusal (peer: Libp2p): Promise<void> {
  await rejects(alice.dial(peer.getMultiaddrs()), ({ message }: Error) => {
    print(`  refused          ${message}`)

    return message.includes('refused /')
  })
}

function print (line: string): void {
  process.stdout.write(`${line}\n`)
}
