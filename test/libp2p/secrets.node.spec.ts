import { inspect } from 'node:util'
import { expect } from 'aegir/chai'
import { noiseHFS } from '../../src/index.ts'
import { HandshakeState, generateStaticKey, exportStaticKey, suiteFromName } from '../../src/noise.ts'
import { failureOf, readAll } from '../fixtures/async.ts'
import { flipBit, framed, fromHex, patterned, toHex } from '../fixtures/bytes.ts'
import { keysFor, protocolName, shakeHands } from '../fixtures/parties.ts'
import { attempt, connect, createPeer } from '../fixtures/peers.ts'
import { pipe } from '../fixtures/pipe.ts'
import { spyOn } from '../fixtures/spy-suite.ts'

/** Everything that printing a value could show, without spaces. */
function shown (value: unknown): string {
  const json = JSON.stringify(value, (_key, item) => {
    if (item instanceof Uint8Array) {
      return toHex(item)
    }

    return item instanceof EventTarget && item !== value ? undefined : item
  })

  return `${json}${inspect(value, { depth: 12, showHidden: true, getters: true, maxArrayLength: 64 })}`.replace(/\s/g, '')
}

function leaks (values: unknown[], secrets: Uint8Array[]): number {
  const all = values.map(shown).join()

  return secrets.map(secret => secret.subarray(0, 12)).filter(start => all.includes(toHex(start)) || all.includes(start.join())).length
}

describe('secrets', () => {
  it('would be seen by this test', () => {
    const secret = patterned(32, 77)

    expect([{ a: [secret] }, new Map([[1, Buffer.from(secret)]]), new Error('x', { cause: secret })].map(value => leaks([value], [secret]))).to.deep.equal([1, 1, 1])
  })

  it('don\'t show in the engine\'s objects', async () => {
    const spy = spyOn(await suiteFromName(protocolName('XXhfs+psk3')))
    const staticKeyPair = await generateStaticKey(await suiteFromName(protocolName('XX')))
    const keys = await keysFor(spy.suite)
    const sides = [new HandshakeState(spy.suite, { ...keys[0], staticKeyPair }), new HandshakeState(spy.suite, keys[1])]
    const midway: string[] = []

    await shakeHands(sides, message => midway.push(shown(sides)) > 0 ? message : message)

    const secrets = [...spy.copies, patterned(32), fromHex(JSON.parse(exportStaticKey(staticKeyPair)).secretKey)]
    expect(leaks([midway, sides, staticKeyPair, inspect(sides[0].split(), { showHidden: true, getters: true })], secrets)).to.equal(0)
  })

  it('don\'t show in an encrypter, a connection, an error or a log', async () => {
    const spy = spyOn(await suiteFromName(protocolName('XXhfs')))
    const staticNoiseKey = patterned(32, 99)
    const [alice, bob] = [await createPeer(noiseHFS({ suite: spy.suite, staticNoiseKey })), await createPeer(noiseHFS({ suite: spy.suite }))]
    const { raw, outbound, inbound } = await connect(alice, bob)
    const open = [shown(outbound.connection), shown(inbound.connection)]
    const spoiled = pipe()

    spoiled[1].tamper = chunk => flipBit(chunk, -1)
    raw[0].send(framed(patterned(40)))

    const errors = [await failureOf(attempt(alice, bob, { raw: spoiled }).outbound), (await readAll(inbound.connection)).error]

    expect(errors.map(err => err.name)).to.deep.equal(['DecryptionError', 'DecryptionError'])
    expect(leaks([alice.encrypter, open, errors, alice.errors, bob.errors], [...spy.copies, staticNoiseKey, alice.privateKey.raw])).to.equal(0)
  })
})
