import { noise as stockNoise } from '@libp2p/noise'
import { expect } from 'aegir/chai'
import { DowngradeDetectedError, noise, noiseHFS } from '../../../src/index.ts'
import { canonical } from '../../../src/libp2p/handshake/transcript-binding.ts'
import { failureOf } from '../../fixtures/async.ts'
import { bytes, concat, fromHex, patterned, text } from '../../fixtures/bytes.ts'
import { decodePayload, encodePayload } from '../../fixtures/payload.ts'
import { attempt, connect, createPeer } from '../../fixtures/peers.ts'
import { against } from '../../fixtures/scripted-peer.ts'
import type { TranscriptBindingInit } from '../../../src/index.ts'
import type { Factory, Peer } from '../../fixtures/peers.ts'
import type { Script } from '../../fixtures/scripted-peer.ts'

const HYBRID = '/noise-mlkem768-hfs/0.2.0'
const BOUND = '/noise-mlkem768-hfs/0.3.0'
const BOTH = [HYBRID, '/noise']
const DOWNGRADES = 'libp2p_noise_security_protocol_downgrades_total'

/** `noise()` in a node that also has the hybrid. Running it against its like is a downgrade. */
async function fallbackOf (transcriptBinding?: TranscriptBindingInit, encrypters = BOTH): Promise<Peer> {
  return createPeer(noise({ transcriptBinding }), { encrypters })
}

async function listSentBy (factory: Factory, encrypters?: string[]): Promise<string[]> {
  const { received } = await against(await createPeer(factory, { encrypters }), 'responder')

  return decodePayload(received[0]).securityProtocols.map(text)
}

function signedList (list: Uint8Array[], signed = list, hash?: Uint8Array): Script {
  return {
    payload: async (honest, context) => ({
      ...honest,
      securityProtocols: list,
      transcriptSig: await context.privateKey.sign(concat([bytes('noise-libp2p-transcript:'), hash ?? context.hash, canonical(signed)]))
    })
  }
}

describe('transcript binding', () => {
  for (const mode of [undefined, 'enforce', 'require'] as const) {
    it(`mode ${mode} refuses a downgrade, as the dialer before message 3`, async () => {
      const peer = await fallbackOf(mode && { mode })
      const { raw, outbound } = attempt(peer, await fallbackOf())
      const err = await failureOf(outbound)

      expect(err).to.be.instanceOf(DowngradeDetectedError).and.include({ name: 'DowngradeDetectedError', code: 'ERR_SECURITY_PROTOCOL_DOWNGRADE' })
      expect(err.message).to.include(`downgrade detected: the connection uses /noise, but the signed lists lead to ${HYBRID}`)
      expect(raw[0].written).to.have.lengthOf(1)
      expect(await failureOf(attempt(await fallbackOf({ mode: 'warn' }), peer).inbound)).to.be.instanceOf(DowngradeDetectedError)
      expect(peer.counts[DOWNGRADES]).to.equal(2)
    })
  }

  it('mode warn logs, counts and connects', async () => {
    const peers = [await fallbackOf({ mode: 'warn' }), await fallbackOf({ mode: 'warn' })] as const
    await connect(...peers)

    for (const peer of peers) {
      expect(peer.counts[DOWNGRADES]).to.equal(1)
      expect(peer.errors.join()).to.include('downgrade detected')
    }
  })

  it('mode off checks nothing', async () => {
    const peer = await fallbackOf({ mode: 'off' })
    await connect(peer, await fallbackOf())

    expect(peer.counts[DOWNGRADES]).to.equal(0)
  })

  it('only mode require refuses a peer with no binding, and only on /noise', async () => {
    for (const other of [await createPeer(stockNoise()), await fallbackOf(undefined, ['/noise'])]) {
      for (const mode of ['off', 'warn', 'enforce'] as const) {
        await connect(await fallbackOf({ mode }), other)
        await connect(other, await fallbackOf({ mode }))
      }

      const strict = await fallbackOf({ mode: 'require' })

      expect(await failureOf(attempt(strict, other).outbound)).to.have.property('message').that.matches(/no transcript binding/)
      expect(await failureOf(attempt(other, strict).inbound)).to.have.property('name', 'AuthenticationError')
    }

    await connect(await fallbackOf({ mode: 'require' }), await fallbackOf({}, ['/noise']))
    await connect(await createPeer(noiseHFS({ transcriptBinding: { mode: 'require' } }), { encrypters: BOTH }), await createPeer(noiseHFS()))
  })

  it('is sent by default only where a downgrade can land', async () => {
    expect(await listSentBy(noise(), BOTH)).to.deep.equal(BOTH)
    expect(await listSentBy(noise(), ['/noise'])).to.deep.equal([])
    expect(await listSentBy(noise({ transcriptBinding: {} }), ['/noise'])).to.deep.equal(['/noise'])
    expect(await listSentBy(noise({ transcriptBinding: { mode: 'off' } }), BOTH)).to.deep.equal([])
    expect(await listSentBy(noiseHFS(), BOTH)).to.deep.equal([])
    expect(await listSentBy(noiseHFS({ transcriptBinding: {} }), BOTH)).to.deep.equal(BOTH)
    expect(await listSentBy(noiseHFS({ transcriptBinding: { securityProtocols: BOTH } }))).to.deep.equal(BOTH)
  })

  it('is checked by a hybrid that sends none', async () => {
    const list = ['/better', HYBRID]
    const sender = await createPeer(noiseHFS({ transcriptBinding: {} }), { encrypters: list })

    expect(await failureOf(attempt(await createPeer(noiseHFS(), { encrypters: list }), sender).outbound)).to.be.instanceOf(DowngradeDetectedError)
  })

  it('is neither sent nor compared by an instance whose id the node lacks', async () => {
    const outsider = noise({ transcriptBinding: {} })

    expect(await listSentBy(outsider, [HYBRID, '/tls/1.0.0'])).to.deep.equal([])
    await connect(await createPeer(outsider, { encrypters: [HYBRID] }), await fallbackOf())
  })

  it('mode require fails, before it sends anything, where it has no list to compare', async () => {
    for (const factory of [noise, noiseHFS]) {
      for (const encrypters of [undefined, ['/tls/1.0.0']]) {
        const strict = await createPeer(factory({ transcriptBinding: { mode: 'require' } }), { encrypters })
        const { raw, outbound, inbound } = attempt(strict, strict)

        for (const err of [await failureOf(outbound), await failureOf(inbound)]) {
          expect(err).to.include({ name: 'InvalidConfigError' }).and.have.property('message').that.includes('no list to compare')
        }

        expect(raw.map(({ written, status }) => [written.length, status === 'open'])).to.deep.equal([[0, false], [0, false]])
      }
    }
  })

  for (const role of ['initiator', 'responder'] as const) {
    it(`as ${role}, refuses a list that is unsigned, wrongly signed or past the limits, in every mode but off`, async () => {
      const list = [bytes('/noise')]
      const most = [...list, ...Array.from({ length: 31 }, () => bytes('x'.repeat(1024)))]

      for (const [script, error] of [
        [{ payload: honest => ({ ...honest, securityProtocols: list }) }, 'AuthenticationError'],
        [signedList(list, BOTH.map(bytes)), 'AuthenticationError'],
        [signedList([], list), 'AuthenticationError'],
        [signedList(list, list, patterned(32)), 'AuthenticationError'],
        [signedList([...most, bytes('/33')]), 'MalformedMessageError'],
        [signedList([...list, bytes('x'.repeat(1025))]), 'MalformedMessageError'],
        [signedList([...list, fromHex('c0af')]), 'MalformedMessageError']
      ] as Array<[Script, string]>) {
        for (const mode of ['warn', 'enforce', 'require'] as const) {
          expect(await failureOf((await against(await fallbackOf({ mode }), role, script)).result)).to.have.property('name', error)
        }

        await (await against(await fallbackOf({ mode: 'off' }), role, script)).result
      }

      await (await against(await fallbackOf(), role, signedList(most))).result
    })

    it(`as ${role}, skips extensions 4 and 5 of another wire type, and in mode off whatever they hold`, async () => {
      const withExtensions = (hex: string): Script => ({
        payload: honest => concat([encodePayload(honest), Uint8Array.of(0x22, hex.length / 2), fromHex(hex)])
      })

      // Each as a varint, as 64 bits, as a group and as 32 bits.
      for (const hex of ['2001', '2801', `21${'00'.repeat(8)}`, `29${'00'.repeat(8)}`, '2324', '2b2c', '2500000000', '2d00000000']) {
        for (const mode of ['off', 'enforce'] as const) {
          await (await against(await fallbackOf({ mode }), role, withExtensions(hex))).result
        }

        expect(await failureOf((await against(await fallbackOf({ mode: 'require' }), role, withExtensions(hex))).result))
          .to.have.property('message').that.matches(/no transcript binding/)
      }

      await (await against(await fallbackOf({ mode: 'off' }), role, withExtensions('2201ff2a01ff'))).result
    })

    it(`as ${role}, doesn't take an id after a byte-order mark for the id itself`, async () => {
      const { result } = await against(await fallbackOf(), role, signedList([bytes('\ufeff/noise')]))

      expect(await failureOf(result)).to.be.instanceOf(DowngradeDetectedError)
    })

    it(`as ${role}, calls lists with nothing in common a downgrade, and shows them harmlessly`, async () => {
      const err = await failureOf((await against(await fallbackOf(), role, signedList([bytes(`\u001b[2J\n${'x'.repeat(900)}`)]))).result)

      expect(err.message).to.match(/lead to no protocol/).and.match(/^[ -~]{1,400}$/)
    })
  }

  it('variant identity has an id of its own, and catches a downgrade', async () => {
    const bound = async (...securityProtocols: string[]): Promise<Peer> => createPeer(noiseHFS({ transcriptBinding: { variant: 'identity', securityProtocols } }))
    const peer = await bound(BOUND, '/noise')

    expect(peer.encrypter.protocol).to.equal(BOUND)
    await connect(peer, await bound(BOUND))
    expect(await failureOf(attempt(await bound('/better', BOUND), await bound('/better', BOUND)).outbound)).to.be.instanceOf(DowngradeDetectedError)
    expect(await failureOf(attempt(await createPeer(noiseHFS()), peer).outbound)).to.have.property('name', 'AuthenticationError')
    expect(await failureOf((await against(peer, 'responder', signedList([bytes(BOUND)]))).result)).to.have.property('name', 'AuthenticationError')
  })

  it('refuses bad options at construction', async () => {
    for (const [factory, fault] of [
      [noise({ transcriptBinding: { variant: 'identity' } }), /can't run under \/noise, since other peers there can't verify/],
      [noiseHFS({ protocol: HYBRID, transcriptBinding: { variant: 'identity' } }), /can't run under/],
      [noiseHFS({ protocol: BOUND }), /needs transcriptBinding.variant "identity"/],
      [noise({ transcriptBinding: { mode: 'strict' as any } }), /mode must be/],
      [noise({ transcriptBinding: { variant: 'both' as any } }), /variant must be/],
      [noise({ transcriptBinding: { Mode: 'require' } as any }), /Mode would be ignored/],
      [noise({ transcriptBinding: false as any }), /must be an object/],
      [noise({ transcriptBinding: { securityProtocols: [HYBRID] } }), /own id, \/noise/],
      [noise({ transcriptBinding: { securityProtocols: Array(33).fill('/noise') } }), /at most 32/]
    ] as Array<[Factory, RegExp]>) {
      expect(await failureOf(createPeer(factory))).to.have.property('message').that.matches(fault)
    }
  })
})
