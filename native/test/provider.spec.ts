import { expect } from 'aegir/chai'
import { mlDsaFor } from '../../src/crypto/ml-dsa/load.ts'
import { forgeries, mlDsaSuite } from '../../test/crypto/ml-dsa-suite.ts'
import { providerSuite } from '../../test/crypto/provider-suite.ts'
import { native } from '../js/index.ts'

providerSuite('native', native)
mlDsaSuite('native', async () => mlDsaFor(native))

describe('native ML-DSA, called directly', () => {
  it('says false to every forgery', () => {
    for (const [what, ...inputs] of forgeries()) {
      expect(native.mlDsa.verify(...inputs), what).to.equal(false)
    }
  })

  it('names the caller\'s mistakes', () => {
    const pair = native.mlDsa.importKeyPair(new Uint8Array(32))

    expect(() => native.mlDsa.importKeyPair(new Uint8Array(4032))).to.throw('must be 32 bytes')
    expect(() => pair.sign('text' as any)).to.throw('the message must be bytes')
    pair.destroy()
    expect(() => pair.sign(new Uint8Array(1))).to.throw('destroyed')
  })
})
