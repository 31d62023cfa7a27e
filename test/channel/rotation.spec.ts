import { expect } from 'aegir/chai'
import { acceptor, connect } from '../../src/channel/index.ts'
import { fingerprint } from '../../src/noise.ts'
import { failureOf } from '../fixtures/async.ts'
import { patterned } from '../fixtures/bytes.ts'
import { spyOn } from '../fixtures/spy-suite.ts'
import { Link, failuresOf, protocolsFor, start, suiteOf } from './link.ts'
import type { ChannelProtocol } from '../../src/channel/index.ts'

function nameOf ({ suite, staticKeyPair }: ChannelProtocol): string {
  return fingerprint(suite.keyAlgorithm.name, staticKeyPair?.publicKey as Uint8Array)
}

describe('a responder with several keys', () => {
  for (const pattern of ['hybridIK', 'hybridNK', 'hybridKK', 'IK', 'NK', 'XK', 'KK', 'X1K', 'IKhfs', 'pqIK', 'pqXK', 'IKpsk1', 'IKpsk2']) {
    it(`serves the old key and the new on ${pattern}, and names both to a peer with neither`, async () => {
      const spy = spyOn(await suiteOf(pattern))
      const [old, fresh, other] = await Promise.all([0, 1, 2].map(async () => protocolsFor(spy.suite)))
      const acceptOne = acceptor({ protocols: [fresh[1], old[1]] })

      for (const [client, server] of [old, fresh]) {
        const { ends } = new Link()
        const [a, b] = await Promise.all([connect(ends[0], { protocols: [client] }), acceptOne(ends[1])])

        expect(b.handshakeHash).to.deep.equal(a.handshakeHash)
        expect(b.localStaticKey).to.equalBytes(server.staticKeyPair?.publicKey as Uint8Array)
        a.abort()
        b.abort()
      }

      const { ends } = new Link()
      const [atClient, atServer] = await failuresOf([connect(ends[0], { protocols: [other[0]] }), acceptOne(ends[1])])

      expect(String(atServer)).to.match(/^DecryptionError: .*message 1/).and.contain(`This end's key is ${nameOf(fresh[1])} or ${nameOf(old[1])}`)
      expect(atClient.message).to.contain(`expects the peer's key to be ${nameOf(other[1])}`)
      expect(spy.unwiped()).to.be.empty()
    })
  }

  it("applies the key check of the entry that fits, once, and no other's", async () => {
    const [[, first], [client, second]] = await Promise.all(['IK', 'IK'].map(protocolsFor))
    const calls: string[] = []
    const check = (name: string, verdict: boolean) => () => calls.push(name) > 0 && verdict
    const [, err] = await failuresOf(start(new Link().ends, [client, [
      { ...first, verifyRemoteKey: check('first', true) },
      { ...second, verifyRemoteKey: check('second', false) }
    ]]))

    expect([err.name, calls]).to.deep.equal(['AuthenticationError', ['second']])
  })

  it('serves two psks, and two keys of the initiator', async () => {
    const [a, b] = await protocolsFor('NNpsk0')

    await Promise.all(start(new Link().ends, [a, [{ ...b, psks: [patterned(32, 9)] }, b]]))

    const [[client, server], [, other]] = await Promise.all(['KKpsk0', 'KKpsk0'].map(protocolsFor))

    for (const psks of [{}, { psks: [], choosePsk: () => undefined }]) {
      const [, channel] = await Promise.all(start(new Link().ends, [client, [{ ...server, remoteStaticKey: other.remoteStaticKey, ...psks }, server]]))

      expect(channel.remoteStaticKey).to.deep.equal(server.remoteStaticKey)
    }
  })

  it('is refused at the start if the first message could not choose between them', async () => {
    const [, ik] = await protocolsFor('IKpsk2')
    const lists = [[ik, ik], [ik, { ...ik, psks: [patterned(32, 9)] }]]

    for (const pattern of ['XX', 'NK1', 'KN', 'hybridXX']) {
      lists.push([(await protocolsFor(pattern))[1], (await protocolsFor(pattern))[1]])
    }

    for (const protocols of lists) {
      expect(() => acceptor({ protocols })).to.throw(/twice: the two must differ/).with.property('name', 'InvalidConfigError')
    }
  })

  it('has no counterpart in an initiator', async () => {
    const protocols = (await Promise.all(['IK', 'IK'].map(protocolsFor))).map(([client]) => client)

    expect((await failureOf(connect(new Link().ends[0], { protocols }))).message).to.contain('twice: an initiator can try only one')
  })
})

describe('a key that a channel refuses', () => {
  for (const [how, refusal] of Object.entries<Partial<ChannelProtocol>>({
    'verifyRemoteKey returns false': { verifyRemoteKey: key => key.fill(0).length === 0 },
    'verifyRemoteKey throws': { verifyRemoteKey: () => { throw new Error('no database') } },
    'choosePsk has no psk': { psks: [], choosePsk: () => undefined }
  })) {
    it(`is named at both ends when ${how}`, async () => {
      const [a, b] = await protocolsFor('hybridIKpsk2')

      for (const err of await failuresOf(start(new Link().ends, [a, { ...b, ...refusal }]))) {
        expect(err.message).to.contain(nameOf(a))
      }
    })
  }
})
