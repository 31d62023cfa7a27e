import { expect } from 'aegir/chai'
import { accept, connect, duplexOptions } from '../../src/channel/index.ts'
import { failureOf } from '../fixtures/async.ts'
import { bytes, patterned } from '../fixtures/bytes.ts'
import { Link, failuresOf, open, protocolsFor, receive, start } from './link.ts'

describe("channel and its caller's objects", () => {
  it('admits no peer with a psk of zeros when the caller wipes its own after the call', async () => {
    const [, { suite }] = await protocolsFor('NNpsk0')

    for (const [peerPsk, status] of [[new Uint8Array(32), 'rejected'], [patterned(32), 'fulfilled']] as const) {
      const psk = patterned(32)
      const attempts = start(new Link().ends, [{ suite, psks: [peerPsk] }, { suite, psks: [psk] }])
      psk.fill(0)

      expect((await Promise.allSettled(attempts))[1].status).to.equal(status)
    }
  })

  it('keeps the key check that it was called with', async () => {
    const [a, b] = await protocolsFor('XX')
    const entry = Object.defineProperty({ ...a, verifyRemoteKey (this: any) { return this.trusting } }, 'trusting', { value: false })
    const attempts = start(new Link().ends, [entry, b])
    entry.verifyRemoteKey = () => true

    expect((await failuresOf(attempts))[0].message).to.contain('verifyRemoteKey returned false')
  })

  it('keeps the list, the pinned key and the prologue that it was called with', async () => {
    const [a, b] = await protocolsFor('NK')
    const { ends } = new Link()
    const [remoteStaticKey, prologue] = [Uint8Array.from(a.remoteStaticKey ?? []), bytes('app')]
    const protocols = [b]
    const attempts = [connect(ends[0], { protocols: [{ ...a, remoteStaticKey }], prologue }), accept(ends[1], { protocols, prologue: bytes('app') })]

    remoteStaticKey.fill(9)
    prologue.fill(0)
    protocols.length = 0

    expect((await Promise.all(attempts))[0].remoteStaticKey).to.deep.equal(a.remoteStaticKey)
  })

  it('refuses an option in an entry of protocols, where it would do nothing', async () => {
    const [a] = await protocolsFor('NN')

    for (const option of [{ prologue: bytes('app') }, { signal: AbortSignal.abort() }]) {
      const link = new Link()
      link.down.deliver(null)

      expect(String(await failureOf(connect(link.ends[0], { protocols: [{ ...a, ...option }] })))).to.match(/^InvalidConfigError: .*belongs beside protocols/)
    }
  })

  it('says what is wrong with a channel that duplexOptions cannot take, and leaves it unlocked', async () => {
    const [a] = await open(new Link().ends)
    a.writable.getWriter()

    for (const [channel, reason] of [[a, 'locked'], [Promise.resolve(a), 'needs an open channel'], [undefined, 'needs an open channel']] as any[]) {
      expect(String(await failureOf(() => duplexOptions(channel)))).to.contain('InvalidUsageError').and.contain(reason)
    }

    expect(a.readable.locked).to.be.false()
  })

  // Node's abort() throws an assertion at such a stream.
  it('tears down a stream that errors itself when it is aborted', async () => {
    const link = new Link()
    const writer = link.up.writable.getWriter()
    const writable = new WritableStream({
      start (controller) {
        controller.signal.addEventListener('abort', () => {
          link.up.deliver(null)
          controller.error(new Error('torn down'))
        })
      },
      write: async chunk => writer.write(chunk)
    })
    const [a, b] = await open([{ readable: link.down.readable, writable }, link.ends[1]])

    a.abort()

    expect((await failureOf(a.closed)).name).to.equal('AbortError')
    expect((await receive(b)).error.name).to.equal('UnexpectedEndError')
    expect([link.down.readable.locked, writable.locked]).to.not.contain(true)
  })
})
