// What only compiled code can get wrong. A fault here would end the process, or corrupt its memory.
import { execFile } from 'node:child_process'
import path from 'node:path'
import { inspect, promisify } from 'node:util'
import { ED25519_TORSION_SUBGROUP, ed25519 } from '@noble/curves/ed25519.js'
import { expect } from 'aegir/chai'
import { concat, flipBit, fromHex, patterned } from '../../test/fixtures/bytes.ts'
import { addon } from '../js/addon.ts'
import { native } from '../js/index.ts'

const { cipher, dh, kem, hash, verifier, mlDsa } = native
const KEY = patterned(32, 1)
const AD = patterned(20, 2)
const PLAINTEXT = patterned(100, 3)
const SEALED = cipher.encrypt(KEY, 7n, AD, PLAINTEXT, new Uint8Array(116))

function shared (bytes: Uint8Array): Uint8Array {
  const copy = new Uint8Array(new SharedArrayBuffer(bytes.length))
  copy.set(bytes)

  return copy
}

function oddValues (): any[] {
  const detached = new Uint8Array(new ArrayBuffer(64), 32)
  const outOfBounds = new Uint8Array(new ArrayBuffer(64, { maxByteLength: 64 }), 32, 32)
  const lying = Object.defineProperty(new Uint8Array(1), 'length', { value: 32 })

  detached.buffer.transfer()
  outOfBounds.buffer.resize(8)

  return [
    undefined, null, 32, -1n, 2n ** 64n, 'text', Symbol('odd'), {}, [1], () => {}, new ArrayBuffer(32), new DataView(new ArrayBuffer(32)),
    new Uint16Array(32), new Float64Array(4), new Proxy(new Uint8Array(32), {}), Object.create(Uint8Array.prototype),
    detached, outOfBounds, lying, shared(KEY), ...[0, 1, 15, 31, 33, 44, 10_000].map(length => new Uint8Array(length))
  ]
}

async function runFixture (name: string): Promise<any> {
  const { stdout } = await promisify(execFile)(process.execPath, ['--expose-gc', path.join(import.meta.dirname, 'fixtures', name)])

  return JSON.parse(stdout)
}

describe('the boundary with compiled code', () => {
  it('returns or throws, whatever takes the place of an argument', () => {
    const out = (length: number): Uint8Array => new Uint8Array(length)
    const [dhPublic, kemPublic] = [out(32), out(1184)]
    const [dhKey, kemKey] = [new addon.DhKey(dhPublic), new addon.KemKey(kemPublic)]
    const signingPublic = out(1952)
    const signingKey = new addon.MlDsaKey(signingPublic, KEY)
    const calls: Array<[(...args: any[]) => unknown, unknown[]]> = [
      [addon.encrypt, [KEY, 7n, AD, PLAINTEXT, out(116)]],
      [addon.decrypt, [KEY, 7n, AD, SEALED, out(100)]],
      [addon.sha256, [AD, out(32)]],
      [addon.hkdf, [KEY, AD, out(64)]],
      [addon.verify, [KEY, AD, out(64)]],
      [addon.encapsulate, [kemPublic, out(1088), out(32)]],
      [(...args: [any, any]) => new addon.DhKey(...args), [out(32), KEY]],
      [(...args: [any, any]) => new addon.KemKey(...args), [out(1184), patterned(64)]],
      [(...args: [any, any]) => new addon.MlDsaKey(...args), [out(1952), KEY]],
      [signingKey.sign.bind(signingKey), [AD, out(3309)]],
      [addon.verifyMlDsa, [signingPublic, AD, out(3309)]],
      [dhKey.derive.bind(dhKey), [dhPublic, out(32)]],
      [kemKey.derive.bind(kemKey), [out(1088), out(32)]]
    ]

    for (const [call, args] of calls) {
      call(...args)

      for (const position of args.keys()) {
        expect(() => call(...args.with(position, 'text'))).to.throw()

        for (const value of oddValues()) {
          try {
            call(...args.with(position, value))
          } catch (err: any) {
            expect(err.message).not.to.match(/panic|out of range|overflow/i)
          }
        }
      }
    }
  })

  it('takes a length from the engine, and not from a property', () => {
    const short = Object.defineProperty(new Uint8Array(1), 'length', { value: 116 })

    expect(() => cipher.encrypt(KEY, 7n, AD, PLAINTEXT, short)).to.throw('16 bytes longer')
    expect(() => cipher.decrypt(KEY, 7n, AD, short)).to.throw('16 bytes shorter')
  })

  it('notices a buffer that a getter detaches or shrinks after it was checked', () => {
    for (const spoil of [(buffer: ArrayBuffer) => buffer.transfer(), (buffer: ArrayBuffer) => { buffer.resize(1) }]) {
      const key = new Uint8Array(new ArrayBuffer(32, { maxByteLength: 32 }))
      const out = Object.defineProperty(new Uint8Array(116), 'length', { get () { spoil(key.buffer); return 116 } })

      expect(() => cipher.encrypt(key, 7n, AD, PLAINTEXT, out)).to.throw('the key must be 32 bytes')
    }
  })

  it('encrypts rightly however the output overlaps the inputs, in shared memory too', () => {
    for (const place of [(bytes: Uint8Array) => bytes, shared]) {
      for (const start of [0, 20, 51, 52, 53, 100, 152]) {
        const memory = place(concat([KEY, AD, PLAINTEXT, new Uint8Array(116)]))
        const out = memory.subarray(start, start + 116)

        cipher.encrypt(memory.subarray(0, 32), 7n, memory.subarray(32, 52), memory.subarray(52, 152), out)
        expect(new Uint8Array(out), `output at ${start}`).to.deep.equal(SEALED)
      }
    }
  })

  it('reads shared memory', () => {
    expect(cipher.decrypt(shared(KEY), 7n, shared(AD), shared(SEALED))).to.deep.equal(PLAINTEXT)
    expect(hash.hkdf(shared(KEY), shared(AD), 3)).to.deep.equal(hash.hkdf(KEY, AD, 3))
  })

  it('leaves no plaintext behind when the tag is wrong', () => {
    const out = new Uint8Array(100).fill(1)

    expect(addon.decrypt(KEY, 7n, AD, flipBit(SEALED, -1), out)).to.equal(false)
    expect(out).to.deep.equal(new Uint8Array(100))
  })

  it('refuses a nonce that would wrap around', () => {
    for (const nonce of [-1n, 2n ** 64n, 7] as bigint[]) {
      expect(() => cipher.encrypt(KEY, nonce, AD, PLAINTEXT, new Uint8Array(116))).to.throw('nonce')
      expect(() => { addon.encrypt(KEY, nonce, AD, PLAINTEXT, new Uint8Array(116)) }).to.throw()
    }
  })

  it('refuses a receiver of another class, and a key that is destroyed', () => {
    const publicKey = new Uint8Array(32)
    const [dhKey, kemKey] = [new addon.DhKey(publicKey), new addon.KemKey(new Uint8Array(1184))]

    for (const receiver of [kemKey, {}, undefined, Object.create(dhKey), new Proxy(dhKey, {})]) {
      expect(() => { dhKey.derive.call(receiver, publicKey, new Uint8Array(32)) }).to.throw()
      expect(() => { dhKey.destroy.call(receiver) }).to.throw()
    }

    for (const [key, input] of [[dhKey, publicKey], [kemKey, new Uint8Array(1088)]] as const) {
      key.derive(input, new Uint8Array(32))
      key.destroy()
      key.destroy()
      expect(() => { key.derive(input, new Uint8Array(32)) }).to.throw('destroyed')
    }
  })

  it('signs with no key of another class, and with none that is destroyed', () => {
    const key = new addon.MlDsaKey(new Uint8Array(1952), KEY)

    expect(() => { key.sign.call(new addon.DhKey(new Uint8Array(32)), AD, new Uint8Array(3309)) }).to.throw()
    key.destroy()
    key.destroy()
    expect(() => { key.sign(AD, new Uint8Array(3309)) }).to.throw('destroyed')
  })

  it('shows nothing of a key pair but its public key', () => {
    for (const pair of [dh.generateKeyPair(), kem.generateKeyPair(), mlDsa.importKeyPair(KEY)]) {
      expect(Reflect.ownKeys(pair)).to.deep.equal(['publicKey'])
      expect(inspect(pair, { showHidden: true })).not.to.match(/DhKey |KemKey |MlDsaKey /)
    }
  })

  it('refuses a forgery under a key of small order, even when called directly', () => {
    const forgery = concat([ed25519.Point.BASE.toBytes(), Uint8Array.of(1), new Uint8Array(31)])

    for (const key of ED25519_TORSION_SUBGROUP.map(hex => fromHex(hex))) {
      const messages = Array.from({ length: 64 }, (_, i) => Uint8Array.of(i))

      expect(messages.some(message => addon.verify(key, message, forgery))).to.equal(true)
      expect(messages.some(message => verifier.verify(key, message, forgery))).to.equal(false)
    }
  })

  it('runs in workers that come and go, and that change shared memory under it', async () => {
    expect(await runFixture('workers.ts')).to.deep.equal({ workers: 12, forgeries: 0 })
  })

  it('frees keys, whether they are destroyed or just dropped', async () => {
    // Keeping the keys would take over 100 MB.
    expect(await runFixture('churn.ts')).to.have.property('growthMb').below(20)
  })
})
