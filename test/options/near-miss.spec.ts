import { expect } from 'aegir/chai'
import { isNearMiss } from '../../src/options/near-miss.ts'

describe('a near miss', () => {
  for (const [option, near, far] of [
    ['ad', ['AD'], ['id', 'add', 'a', '']],
    ['nonce', ['once', 'nonc', 'nnonce', 'nonces', 'nance', 'nocne'], ['onc', 'nances', 'dance']],
    ['prologue', ['prolog', 'ologue', 'pprologuee', 'prelogua', 'rologuex', 'prlogu'], ['prolo', 'xxxprologue', 'pralagua', 'prologue'.repeat(10_000)]]
  ] as const) {
    it(`of ${option} has at most one typo for every four letters`, () => {
      expect(near.filter(key => !isNearMiss(key, option))).to.deep.equal([])
      expect(far.filter(key => isNearMiss(key, option))).to.deep.equal([])
    })
  }
})
