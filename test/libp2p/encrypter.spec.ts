/* eslint-disable no-loop-func -- the shared variables are set by hooks, before the functions run */
import { generateKeyPair, publicKeyToProtobuf } from '@libp2p/crypto/keys'
import { UnexpectedPeerError as Libp2pUnexpectedPeerError } from '@libp2p/interface'
import { peerIdFromPrivateKey, peerIdFromString } from '@libp2p/peer-id'
import { expect } from 'aegir/chai'
import { PeerError } from '../../src/index.ts'
import { failureOf, readAll, tick, until } from '../fixtures/async.ts'
import { bytes, concat, flipBit, framed, fromHex, patterned, text } from '../fixtures/bytes.ts'
import { decodePayload, encodePayload } from '../fixtures/payload.ts'
import { ENCRYPTERS, attempt, connect, createPeer } from '../fixtures/peers.ts'
import { listenersOn, pipe } from '../fixtures/pipe.ts'
import { against } from '../fixtures/scripted-peer.ts'
import type { Peer } from '../fixtures/peers.ts'
import type { Script } from '../fixtures/scripted-peer.ts'
import type { PrivateKey } from '@libp2p/interface'

const ROLES = ['initiator', 'responder'] as const

// @libp2p/crypto would count to 0x63636363 on this, allocating as it goes.
const HEAP_BOMB = '30170201013012020102020184020163020163020163020163'

function withSigner (privateKey: PrivateKey, sign: (message: Uint8Array) => unknown): PrivateKey {
  return Object.assign(Object.create(privateKey), { sign })
}

for (const [name, factory] of ENCRYPTERS) {
  describe(`${name}: the handshake`, () => {
    const hybrid = name === 'noiseHFS'
    let alice: Peer
    let bob: Peer

    beforeEach(async () => { [alice, bob] = [await createPeer(factory()), await createPeer(factory())] })

    it('names each peer to the other, in messages of the specified sizes', async () => {
      const { raw, outbound, inbound } = await connect(alice, bob, { outbound: { remotePeer: bob.peerId }, inbound: { remotePeer: alice.peerId } })
      const sizes = [raw[0].written[0], raw[1].written[0], raw[0].written[1]].map(frame => frame.length - 2)

      expect([outbound.remotePeer, inbound.remotePeer].map(String)).to.deep.equal([bob.peerId, alice.peerId].map(String))
      expect(sizes).to.deep.equal(hybrid ? [1216, 1200 + 104, 64 + 104] : [32, 96 + 104, 64 + 104])
      expect(alice.encrypter.protocol).to.equal(hybrid ? '/noise-mlkem768-hfs/0.2.0' : '/noise')
    })

    it('runs on a stream that was left paused', async () => {
      const raw = pipe()
      raw.forEach(end => end.pause())

      expect((await connect(alice, bob, { raw })).inbound.remotePeer.equals(alice.peerId)).to.equal(true)
    })

    it('takes its role from the method, and its direction from the stream', async () => {
      const { outbound, inbound } = await connect(alice, bob, { raw: pipe().reverse() as any })

      expect([outbound.connection.direction, inbound.connection.direction]).to.deep.equal(['inbound', 'outbound'])
    })

    for (const type of ['secp256k1', 'RSA'] as const) {
      it(`works with ${type} identities, and refuses their bad signatures`, async () => {
        const privateKey = await generateKeyPair(type as any)
        const other = await createPeer(factory(), { privateKey })
        const remotePeer = peerIdFromString(other.peerId.toString())

        expect((await connect(alice, other, { outbound: { remotePeer } })).outbound.remotePeer.equals(other.peerId)).to.equal(true)
        expect((await connect(other, bob)).inbound.remotePeer.publicKey?.equals(privateKey.publicKey)).to.equal(true)

        for (const spoil of [(sig: Uint8Array) => flipBit(sig, -1), () => bytes('junk')]) {
          const { result } = await against(alice, 'responder', { privateKey, payload: honest => ({ ...honest, identitySig: spoil(honest.identitySig) }) })

          expect(await failureOf(result)).to.have.property('name', 'AuthenticationError')
        }
      })
    }

    it('signs its static key once', async () => {
      let signatures = 0
      const counting = await createPeer(factory(), { privateKey: withSigner(alice.privateKey, message => ++signatures && alice.privateKey.sign(message)) })

      await Promise.all([connect(counting, bob), connect(counting, bob), connect(bob, counting)])
      await connect(counting, bob)

      expect(signatures).to.equal(1)
    })

    it('recovers from a signer that fails, and from one that never answers', async () => {
      const answers = [async () => { throw new Error('token unplugged') }, async () => new Promise(() => {})]
      const flaky = await createPeer(factory(), { privateKey: withSigner(alice.privateKey, message => answers.shift()?.() ?? alice.privateKey.sign(message)) })

      expect(await failureOf(attempt(flaky, bob).outbound)).to.have.property('message').that.matches(/failed to sign: token unplugged/)
      expect(await failureOf(attempt(flaky, bob, { outbound: { signal: AbortSignal.timeout(20) } }).outbound)).to.have.property('name', 'AbortError')
      await connect(flaky, bob)
    })

    it('refuses an unexpected peer before message 3, even by a Qm id', async () => {
      for (const remotePeer of [alice.peerId, peerIdFromString('QmYyQSo1c1Ym7orWxLYvCrM2EmxFTANf8wXmmE7DWjhx5N')]) {
        const { raw, outbound, inbound } = attempt(alice, bob, { outbound: { remotePeer } })
        const err = await failureOf(outbound)

        expect(err).to.be.instanceOf(Libp2pUnexpectedPeerError).and.include({ name: 'UnexpectedPeerError', code: 'ERR_NOISE_UNEXPECTED_PEER' })
        expect(err.message).to.equal(`${alice.encrypter.protocol} handshake failed as initiator at message 2: expected peer ${remotePeer}, but ${bob.peerId} answered`)
        expect(await failureOf(inbound)).to.have.property('message').that.matches(/responder at message 3: the peer hung up/)
        expect(raw[0].written).to.have.lengthOf(1)
      }

      expect(await failureOf(attempt(alice, bob, { inbound: { remotePeer: bob.peerId } }).inbound)).to.have.property('name', 'UnexpectedPeerError')
    })

    for (const role of ROLES) {
      it(`as ${role}, refuses impostors and malformed payloads, and sends nothing more`, async () => {
        const victim = await against(bob, 'responder')
        const stolen = decodePayload(victim.received[0])
        const ecdsa = await generateKeyPair('ECDSA')
        const append = (hex: string): Script['payload'] => honest => concat([encodePayload(honest), fromHex(hex)])
        const weakKey = fromHex(`0801122001${'00'.repeat(31)}`)

        for (const [what, script, error] of [
          ['another\'s key with one\'s own signature', { payload: honest => ({ ...honest, identityKey: stolen.identityKey }) }, 'AuthenticationError'],
          ['another\'s whole payload', { payload: () => stolen }, 'AuthenticationError'],
          ['a static key that it doesn\'t own', { staticKey: patterned(32, 1) }, 'DecryptionError'],
          ['a static key of low order', { staticKey: new Uint8Array(32) }, 'MalformedMessageError'],
          ['a key that any signature fits', { payload: honest => ({ ...honest, identityKey: weakKey, identitySig: fromHex(`01${'00'.repeat(63)}`) }) }, 'AuthenticationError'],
          ['an empty signature', { payload: honest => ({ ...honest, identitySig: new Uint8Array(0) }) }, 'AuthenticationError'],
          ['a short key', { payload: honest => ({ ...honest, identityKey: honest.identityKey.subarray(0, -1) }) }, 'MalformedMessageError'],
          ['an RSA key with a sequence for its bit string', { payload: honest => ({ ...honest, identityKey: fromHex(`08001219${HEAP_BOMB}`) }) }, 'MalformedMessageError'],
          ['that key in a second field', { payload: honest => ({ ...honest, identityKey: concat([honest.identityKey, fromHex(`08001219${HEAP_BOMB}`)]) }) }, 'MalformedMessageError'],
          ['a key with more after it', { payload: honest => ({ ...honest, identityKey: concat([honest.identityKey, fromHex('1800')]) }) }, 'MalformedMessageError'],
          ['an ECDSA key', { payload: honest => ({ ...honest, identityKey: publicKeyToProtobuf(ecdsa.publicKey) }) }, 'MalformedMessageError'],
          ['no payload', { payload: () => new Uint8Array(0) }, 'MalformedMessageError'],
          ['no signature', { payload: honest => encodePayload(honest).subarray(0, 38) }, 'MalformedMessageError'],
          ['a field past the end', { payload: append('3205aa') }, 'MalformedMessageError'],
          ['a length that wraps at 32 bits', { payload: append('328080808010') }, 'MalformedMessageError'],
          ['a cut varint', { payload: append('3080') }, 'MalformedMessageError'],
          ['field 0', { payload: append('0200') }, 'MalformedMessageError'],
          ['a key of another wire type', { payload: honest => concat([fromHex('0801'), encodePayload(honest).subarray(38)]) }, 'MalformedMessageError'],
          ['an open group', { payload: append('33') }, 'MalformedMessageError'],
          ['a flood of empty extensions', { payload: append('2200'.repeat(32_000)) }, 'MalformedMessageError']
        ] as Array<[string, Script, string]>) {
          const { raw, result } = await against(alice, role, script)
          const err = await failureOf(result)

          expect(err, what).to.be.instanceOf(PeerError).and.have.property('name', error)
          expect(raw.written, what).to.have.lengthOf(1)
          expect(raw.status, what).to.equal('aborted')
        }
      })

      it(`as ${role}, skips fields and extensions that it doesn't know`, async () => {
        const privateKey = await generateKeyPair('Ed25519')

        // A varint, 64 bits, bytes, 32 bits and a group, and then the extensions 3 and 9.
        const unknown = fromHex('18ff01' + '310102030405060708' + '3a026869' + '4501020304' + '4b0a01004c' + '22051a01784801')
        const { result } = await against(alice, role, { privateKey, payload: honest => concat([unknown, encodePayload(honest)]) })

        expect((await result).remotePeer.equals(peerIdFromPrivateKey(privateKey))).to.equal(true)
      })
    }

    it('refuses a bad first message, as soon as its length shows it', async () => {
      const honest = await connect(alice, bob).then(({ raw }) => raw[0].written[0].subarray(2))
      const cases: Array<[Uint8Array, RegExp]> = [
        [bytes('GE'), /frame of 18245 bytes where one of \d+ was due, so it may be running another protocol/],
        [framed(new Uint8Array(0)), /frame of 0 bytes/],
        [framed(concat([honest, bytes('x')])), /was due/],
        [framed(concat([new Uint8Array(32), honest.subarray(32)])), /"e" is not a valid 25519/]
      ]

      if (hybrid) {
        cases.push([framed(concat([honest.subarray(0, 32), fromHex('ffff'), honest.subarray(34)])), /"e1" is not a valid MLKEM768/])
      }

      for (const [input, fault] of cases) {
        const [raw] = pipe()
        const result = failureOf(bob.encrypter.secureInbound(raw))
        raw.onData(input)

        expect(await result).to.have.property('name', 'MalformedMessageError')
        expect((await result).message).to.match(fault)
        expect(raw.written).to.be.empty()
      }
    })

    it('says so when both ends dial', async () => {
      const [one, other] = pipe()
      const errors = await Promise.all([failureOf(alice.encrypter.secureOutbound(one)), failureOf(bob.encrypter.secureOutbound(other))])

      expect(errors.map(err => err.message).join()).to.match(/both ends are dialing/)
    })

    it('says so when the peer hangs up, before, inside or after any message', async () => {
      for (const role of ROLES) {
        for (const [input, end] of [[[], 'onTransportClosed'], [[0], 'onTransportClosed'], [[], 'onRemoteReset'], [[], 'onRemoteCloseWrite']] as const) {
          for (const early of [true, false]) {
            const [raw] = pipe()
            const hangUp = (): void => { raw.onData(Uint8Array.from(input)); raw[end]() }
            const result = (early && hangUp()) || failureOf(alice.encrypter[role === 'initiator' ? 'secureOutbound' : 'secureInbound'](raw))

            await tick()
            hangUp()

            expect(await result, `${role} ${end}`).to.have.property('message').that.matches(/the peer hung up/)
            expect(listenersOn(raw)).to.equal(listenersOn(pipe()[0]))
          }
        }
      }
    })

    it('rejects promptly when the signal aborts, leaving no listener on the raw stream', async () => {
      for (const stage of [0, 1, 2]) {
        const controller = new AbortController()
        const raw = pipe()
        const before = listenersOn(raw[0])

        raw[0].held = raw[1].held = true

        if (stage === 0) {
          controller.abort(new Error('too slow'))
        }

        const { outbound, inbound } = attempt(alice, bob, { raw, outbound: { signal: controller.signal }, inbound: { signal: controller.signal } })

        if (stage === 2) {
          await until(() => { raw[0].flush(); return raw[1].written.length === 1 })
        }

        controller.abort(new Error('too slow'))

        for (const err of [await failureOf(outbound), await failureOf(inbound)]) {
          expect(err).to.have.property('name', 'AbortError')
          expect(err.message).to.match(/aborted: too slow/)
        }

        await tick()
        expect(raw.map(listenersOn)).to.deep.equal([before, before])
        expect(raw.map(end => end.written.length)).to.deep.equal(stage === 2 ? [1, 1] : [0, 0])
      }
    })

    it('gives up on a silent peer after 10 seconds if it has no signal', async () => {
      const raw = pipe()

      raw[0].held = raw[1].held = true

      const { outbound, inbound } = attempt(alice, bob, { raw })

      for (const err of await Promise.all([failureOf(outbound), failureOf(inbound)])) {
        expect([err.name, err.cause.name]).to.deep.equal(['AbortError', 'TimeoutError'])
      }

      expect(raw.map(({ status }) => status)).not.to.include('open')
    })

    it('leaves no listener on a long-lived signal', async () => {
      const { signal } = new AbortController()
      const listeners = new Set()
      let added = 0

      signal.addEventListener = (_type: string, listener: unknown) => { added++; listeners.add(listener) }
      signal.removeEventListener = (_type: string, listener: unknown) => { listeners.delete(listener) }

      for (let i = 0; i < 20; i++) {
        const { outbound, inbound } = attempt(alice, bob, { outbound: { signal, remotePeer: i % 2 === 0 ? bob.peerId : alice.peerId }, inbound: { signal } })
        await Promise.allSettled([outbound, inbound])
      }

      expect([added, listeners.size]).to.deep.equal([40, 0])
    })

    it('pauses a peer that floods while it computes, and loses none of it', async () => {
      const signing = Promise.withResolvers<void>()
      const slow = await createPeer(factory(), { privateKey: withSigner(bob.privateKey, async message => signing.promise.then(async () => bob.privateKey.sign(message))) })

      for (const chunk of [patterned(1, 9), patterned(50_000, 9)]) {
        const [raw] = pipe()
        let sent = 0

        void failureOf(slow.encrypter.secureInbound(raw))

        for (; !raw.transportPaused && sent < 1000; sent++) {
          raw.onData(chunk)
        }

        expect(sent).to.equal(chunk.length === 1 ? 257 : 3)
      }

      const { outbound, inbound } = attempt(alice, slow)
      signing.resolve()
      ;(await outbound).connection.send(patterned(1_000_000))

      expect((await readAll((await inbound).connection, 1_000_000)).data).to.equalBytes(patterned(1_000_000))
    })

    it('counts under the classical names, and hybrid handshakes apart', async () => {
      const { outbound, inbound } = await connect(alice, bob)
      outbound.connection.send(patterned(70_000))
      inbound.connection.send(bytes('hi'))

      expect(text((await readAll(outbound.connection, 2)).data)).to.equal('hi')
      await failureOf(attempt(alice, bob, { outbound: { remotePeer: alice.peerId } }).outbound)

      expect(alice.counts).to.include({
        libp2p_noise_xxhandshake_successes_total: 1,
        libp2p_noise_xxhandshake_error_total: 1,
        libp2p_noise_encrypted_packets_total: 2,
        libp2p_noise_decrypted_packets_total: 1,
        libp2p_noise_decrypt_errors_total: 0,
        libp2p_noise_truncated_packets_total: 0,
        libp2p_noise_post_quantum_handshake_successes_total: Number(hybrid),
        libp2p_noise_post_quantum_handshake_error_total: Number(hybrid)
      })
    })
  })
}
