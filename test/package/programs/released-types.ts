// A program that leans on the released types: it implements them, extends them and reads from them. It is compiled
// against each release and against today's package, and never run. Don't change it to make a change pass.
import { Duplex } from 'node:stream'
import { createLibp2p } from 'libp2p'
import * as plugin from 'libp2p-noise-hfs'
import * as channels from 'libp2p-noise-hfs/channel'
import * as providers from 'libp2p-noise-hfs/crypto'
import * as engine from 'libp2p-noise-hfs/noise'
import type { ComponentLogger, ConnectionEncrypter, Libp2pEvents, PeerId, TypedEventTarget, Upgrader } from '@libp2p/interface'
import type { MemoryDatastore } from 'datastore-core'
import type { Socket } from 'node:net'

declare const bytes: Uint8Array
declare const socket: Socket
declare const components: plugin.NoiseComponents
declare const parts: {
  upgrader: Upgrader
  datastore: MemoryDatastore
  events: TypedEventTarget<Libp2pEvents>
  logger: ComponentLogger
}
declare function use <T> (...values: T[]): void

// Primitives of one's own.
const handle: engine.KeyHandle = { publicKey: bytes, destroy () {} }
const dh: engine.Dh = { name: 'dh', publicKeyLength: 32, generateKeyPair: () => ({ ...handle, dh: key => key }) }
const kem: engine.Kem = {
  name: 'kem',
  publicKeyLength: 32,
  ciphertextLength: 32,
  generateKeyPair: async () => ({ ...handle, decapsulate: async ciphertext => ciphertext }),
  encapsulate: key => ({ ciphertext: key, sharedSecret: key })
}
const cipher: engine.Cipher = { name: 'cipher', encrypt: (_key, _n, _ad, _text, out) => out, decrypt: () => undefined }
const hash: engine.Hash = { name: 'hash', hashLength: 32, hash: data => data, hkdf: (key, input) => [key, input] }
const verifier: providers.Verifier = { name: 'Ed25519', verify: () => false }

// The engine.
const pattern: engine.Pattern = { name: 'P', preMessages: { initiator: [], responder: ['s'] }, messages: [['e', 'es']] }
const suite: engine.Suite = engine.createSuite({ pattern, dh, kem, cipher, hash })
const named = await engine.suiteFromName('name', { patterns: [engine.parsePattern('P', '')], providers: ['noble'], kem })
const staticKeyPair: engine.KeyPair = await engine.importStaticKey(named, engine.exportStaticKey(await engine.generateStaticKey(suite)))
const init: engine.HandshakeInit = {
  role: 'responder',
  staticKeyPair,
  remoteStaticKey: bytes,
  psks: [bytes],
  prologue: bytes,
  allowFallback: true,
  trace (event) {
    use<number>(event.message, event.type === 'mix' ? event.operation.length : event.length)
    use<boolean>(event.type === 'token' ? event.encrypted : event.postQuantum)
    use<engine.Token>(event.type === 'message' ? 'e' : event.token)
  }
}
const state = new engine.HandshakeState(suite, init).fallback(named, { staticKeyPair })
const transport: engine.TransportState = state.split()
const { classical, postQuantum, hybrid } = engine.listPatterns()

use<'write' | 'read' | 'done' | 'failed'>(state.next)
use<Uint8Array>(await state.writeMessage(async sealedUnder => sealedUnder), await state.readMessage(bytes))
use<Uint8Array>(transport.encrypt(bytes, { ad: bytes, out: bytes }), transport.decrypt(bytes, { nonce: transport.receiveNonce }))
use<Uint8Array | undefined>(state.remoteStaticKey, state.handshakeHash, state.payloadHash, init.psks?.[0])
use<number | undefined>(init.psks?.length, suite.keyAlgorithm.secretKeyLength, suite.dh?.publicKeyLength)
use<number>(...suite.messageLengths, engine.requiredKeys(engine.patternFromName('XX'), state.role).psks)
use<string>(...classical, ...postQuantum, ...hybrid, engine.formatPattern(state.suite.pattern))
use<engine.KeyPair>(await suite.keyAlgorithm.generateKeyPair())
use(await ('dh' in staticKeyPair ? staticKeyPair.dh(bytes) : staticKeyPair.decapsulate(bytes)))

// Providers.
const report: providers.ProviderReport = await providers.describeProviders({ providers: ['sodium-native', 'webcrypto'] })

use<string>(...Object.values(report), report['ML-KEM-768'], ...providers.listAlgorithms().kem)
use<providers.ProviderReport>({ X25519: '', 'ML-KEM-768': '', 'ChaCha20-Poly1305': '', 'SHA-256': '', Ed25519: '' })
use<engine.SuiteParts>({
  pattern,
  dh: await providers.loadDh('25519'),
  kem: await providers.loadKem('MLKEM768', { providers: ['node:crypto'] }),
  cipher: await providers.loadCipher('AESGCM'),
  hash: await providers.loadHash('SHA256')
})

// Channels.
const protocol: channels.ChannelProtocol = { suite, staticKeyPair, psks: [bytes], verifyRemoteKey: async key => key.length > 0 }
const channel: channels.Channel = await channels.accept(socket, { protocols: [protocol], signal: AbortSignal.abort() })

use<channels.Channel>(await channels.connect(channel, { protocols: [protocol], prologue: channel.handshakeHash }))
use<Duplex>(new Duplex(channels.duplexOptions(channel)))
use<Uint8Array | undefined>(protocol.psks?.[0], channel.remoteStaticKey)

// The encrypters and the policy.
const options: plugin.NoiseInit = {
  staticNoiseKey: bytes,
  prologueBytes: bytes,
  extensions: { webtransportCerthashes: [bytes] },
  crypto: { dh, kem, cipher, hash, verifier, providers: ['noble'] },
  transcriptBinding: { mode: 'require', variant: 'identity', securityProtocols: ['/noise'] },
  protocol: '/mine',
  suite
}

class Mine extends plugin.NoiseHFS {
  override async start (): Promise<void> {
    this.beforeStart()
    await super.start()
  }
}

const require = async (peerId: PeerId): Promise<boolean> => peerId.type === 'RSA'
const node = await createLibp2p({
  connectionEncrypters: [plugin.noiseHFS(options), plugin.noise(), () => new Mine(components, options)],
  services: { policy: plugin.postQuantumPolicy({ require, postQuantumProtocols: ['/tls/1.0.0'], maxKnownPeers: 1 }) }
})
const policy: plugin.PostQuantumPolicy = plugin.postQuantumPolicy({ require: 'always' })(parts)
const [peer]: PeerId[] = await node.services.policy.listKnownPeers({ signal: AbortSignal.abort() })

use<Promise<void>>(policy.clearKnownPeer(peer), policy.clearKnownPeers())
use<ConnectionEncrypter<plugin.NoiseExtensions>>(plugin.noise()(components), plugin.noiseHFS()(components))
use<plugin.PeerError>(new plugin.DowngradeDetectedError('message'), new engine.DecryptionError('message', { cause: 1 }))
use<'ERR_POST_QUANTUM_REQUIRED'>(new plugin.PostQuantumRequiredError('message').code)
