import { x25519 } from '@noble/curves/ed25519.js'
import { expect } from 'aegir/chai'
import { webCrypto } from '../../src/crypto/providers/webcrypto.ts'
import { X25519 } from '../../src/crypto/x25519.ts'
import { noiseHFS } from '../../src/index.ts'
import { failureOf } from '../fixtures/async.ts'
import { patterned } from '../fixtures/bytes.ts'
import { connect, createPeer } from '../fixtures/peers.ts'

describe('WebCrypto with the faults of WebKitGTK', () => {
  const subtle = crypto.subtle as any
  const real = Object.getPrototypeOf(subtle)
  const generate = async (): Promise<unknown> => (await webCrypto.dh?.(X25519))?.[0].generateKeyPair()
  let calls: number

  function failGenerateKey (name: string, when: () => boolean): void {
    calls = 0
    subtle.generateKey = async (...args: any[]) => {
      calls += Number(args[0] === 'X25519')

      return args[0] === 'X25519' && when() ? Promise.reject(new DOMException('refused', name)) : real.generateKey.apply(subtle, args)
    }
  }

  afterEach(() => {
    delete subtle.generateKey
    delete subtle.importKey
  })

  it('starts and dials although two new keys in three are refused', async () => {
    const factory = noiseHFS({ crypto: { providers: ['webcrypto', 'noble'] } })
    let refused = 0

    failGenerateKey('OperationError', () => calls % 3 !== 0 && ++refused > 0)
    await connect(await createPeer(factory), await createPeer(factory))

    // There are two static keys and two ephemeral ones.
    expect(calls - refused).to.be.at.least(4)
  })

  it('gives up after eight tries, and at once for another error', async () => {
    for (const [name, tries] of [['OperationError', 8], ['NotSupportedError', 1]] as const) {
      failGenerateKey(name, () => true)

      expect(await failureOf(generate)).to.have.property('name', name)
      expect(calls).to.equal(tries)
    }
  })

  it('imports a secret key whose first byte is zero', async () => {
    subtle.importKey = async (...args: any[]) =>
      args[0] === 'pkcs8' && args[1].at(-32) === 0 ? Promise.reject(new DOMException('refused', 'DataError')) : real.importKey.apply(subtle, args)

    const pair = await (await webCrypto.dh?.(X25519))?.[0].importKeyPair?.(patterned(32))

    expect(pair?.publicKey).to.equalBytes(x25519.getPublicKey(patterned(32)))
  })
})
