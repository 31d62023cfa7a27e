import { readFileSync } from 'node:fs'
import { createRequire } from 'node:module'
import { runInNewContext, runInThisContext } from 'node:vm'
import { expect } from 'aegir/chai'
import { accept, connect as connectChannel } from '../../../src/channel/index.ts'
import { DowngradeDetectedError, noise, noiseHFS } from '../../../src/index.ts'
import { canonical } from '../../../src/libp2p/handshake/transcript-binding.ts'
import { suiteFromName } from '../../../src/noise.ts'
import { failureOf, readAll } from '../../fixtures/async.ts'
import { bytes, concat, fromHex, patterned } from '../../fixtures/bytes.ts'
import { attempt, connect, createPeer } from '../../fixtures/peers.ts'
import { against } from '../../fixtures/scripted-peer.ts'

const ForeignBytes = runInNewContext('Uint8Array') as typeof Uint8Array

describe('bytes of another realm', () => {
  it('can be sent, pushed and put back on a libp2p stream', async () => {
    const { outbound, inbound } = await connect(await createPeer(noiseHFS()), await createPeer(noiseHFS()))
    const parts = [3, 5, 100, 70_000].map(length => new ForeignBytes(patterned(length + 1)).subarray(1))

    inbound.connection.push(parts[1])
    inbound.connection.unshift(parts[0])
    outbound.connection.send(parts[2])
    outbound.connection.send(parts[3])

    expect((await readAll(inbound.connection, 70_108)).data).to.equalBytes(concat(parts))
  })

  it('can be written to a channel, and carry one', async () => {
    const init = { protocols: [{ suite: await suiteFromName('Noise_NNhfs_25519+MLKEM768_ChaChaPoly_SHA256') }] }
    const [there, back] = [0, 1].map(() => new TransformStream({ transform: (chunk, out) => { out.enqueue(new ForeignBytes(chunk)) } }))
    const [client, server] = await Promise.all([
      connectChannel({ readable: back.readable, writable: there.writable }, init),
      accept({ readable: there.readable, writable: back.writable }, init)
    ])

    await client.writable.getWriter().write(new ForeignBytes(patterned(100)))

    expect((await server.readable.getReader().read()).value).to.be.instanceOf(Uint8Array).and.equalBytes(patterned(100))
    client.abort()
  })
})

describe('with fast-text-encoding, which is React Native\'s usual TextDecoder', () => {
  const { TextDecoder } = globalThis
  const encrypters = ['/noise-mlkem768-hfs/0.2.0', '/noise']

  // Without Buffer it decodes in JavaScript, as it does on a phone.
  before(() => {
    const source = readFileSync(createRequire(import.meta.url).resolve('fast-text-encoding'), 'utf8')
    const polyfills: any = {}

    runInThisContext(`(window, Buffer, Blob) => { ${source} }`)(polyfills)
    globalThis.TextDecoder = polyfills.TextDecoder
  })

  after(() => { globalThis.TextDecoder = TextDecoder })

  it('a handshake chooses a muxer', async () => {
    const peers = await Promise.all([0, 1].map(async () => createPeer(noiseHFS({ transcriptBinding: {} }), { encrypters, muxers: ['/müx'] })))
    const { outbound, inbound } = await connect(peers[0], peers[1])

    expect([outbound, inbound].map(({ streamMuxer }) => streamMuxer?.protocol)).to.deep.equal(['/müx', '/müx'])
  })

  it('a downgrade is caught', async () => {
    const { outbound } = attempt(await createPeer(noise(), { encrypters }), await createPeer(noise(), { encrypters }))

    expect(await failureOf(outbound)).to.be.instanceOf(DowngradeDetectedError)
  })

  it('an overlong form of an id is not taken for the id', async () => {
    const securityProtocols = [concat([fromHex('c0af'), bytes('noise')])]
    const { result } = await against(await createPeer(noise(), { encrypters }), 'responder', {
      payload: async (honest, { hash, privateKey }) => ({
        ...honest,
        securityProtocols,
        transcriptSig: await privateKey.sign(concat([bytes('noise-libp2p-transcript:'), hash, canonical(securityProtocols)]))
      })
    })

    expect(new globalThis.TextDecoder().decode(securityProtocols[0])).to.equal('/noise')
    expect(await failureOf(result)).to.have.property('message').that.matches(/security protocols are not UTF-8/)
  })
})
