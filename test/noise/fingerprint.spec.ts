import { expect } from 'aegir/chai'
import { fingerprint } from '../../src/noise.ts'
import { bytes } from '../fixtures/bytes.ts'

describe('fingerprint', () => {
  // People pin these, so they may never change. This one is from sha256sum.
  it('is the start of a SHA-256 over a label, the algorithm and the key', () => {
    expect(fingerprint('25519', new Uint8Array(32))).to.equal('71a7a984fd89a7b06d084926b2aa0ef94507be5a')
  })

  it('tells algorithms apart, and not the spellings of one', () => {
    expect(fingerprint('25519', bytes('key'))).to.not.equal(fingerprint('448', bytes('key')))
    expect(fingerprint('ab', bytes('c'))).to.not.equal(fingerprint('a', bytes('bc')))
    expect(fingerprint('25519+M768', bytes('key'))).to.equal(fingerprint('25519+MLKEM768', bytes('key')))
  })

  it('refuses what is no name or no key', () => {
    for (const [algorithm, key] of [[bytes('key')], ['', bytes('key')], ['a\0', bytes('key')], ['25519', '00'], ['25519']] as any[]) {
      expect(() => fingerprint(algorithm, key)).to.throw().with.property('name', 'InvalidUsageError')
    }
  })
})
