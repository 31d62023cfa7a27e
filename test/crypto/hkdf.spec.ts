import { hmac } from '@noble/hashes/hmac.js'
import { sha256 } from '@noble/hashes/sha2.js'
import { expect } from 'aegir/chai'
import { hkdfFrom, nobleHmac } from '../../src/crypto/hkdf.ts'
import { isAllZero } from '../../src/noise/bytes.ts'
import { patterned } from '../fixtures/bytes.ts'

describe('HKDF', () => {
  const given = [patterned(32, 1), patterned(32, 2)] as const

  /** Runs it, and returns its outputs and every other array that its HMAC saw. */
  function run (count: 2 | 3, failingCall = 0): { outputs: Uint8Array[], temporaries: Uint8Array[] } {
    const seen = new Set<Uint8Array>()
    let outputs: Uint8Array[] = []
    let calls = 0

    const hkdf = hkdfFrom((key, data, out) => {
      seen.add(key).add(data).add(out)

      if (++calls === failingCall) {
        throw new Error('broken')
      }

      out.set(hmac(sha256, key, data))
    }, 32)

    if (failingCall === 0) {
      outputs = hkdf(...given, count)
    } else {
      expect(() => hkdf(...given, count)).to.throw('broken')
    }

    return { outputs, temporaries: [...seen].filter(array => !given.includes(array) && !outputs.includes(array)) }
  }

  it('wipes its temporary key and its copy of the last output', () => {
    for (const count of [2, 3] as const) {
      const { outputs, temporaries } = run(count)

      expect(outputs.map(isAllZero)).to.deep.equal(Array(count).fill(false))
      expect(temporaries.map(isAllZero)).to.deep.equal([true, true, true])
    }
  })

  it('wipes them and its outputs so far when the HMAC fails', () => {
    expect(run(3, 4).temporaries.map(isAllZero)).to.deep.equal(Array(6).fill(true))
  })

  it('has its HMAC destroy every hash state, which is when sodium\'s states wipe their memory and give it back', () => {
    const states: any[] = []
    const mac = nobleHmac(Object.assign(() => {}, { blockLen: 64, outputLen: 32, create: () => states[states.push(sha256.create()) - 1] }) as any)
    const out = new Uint8Array(32)

    // A key longer than a block takes all three states.
    mac(patterned(65), patterned(10), out)

    expect(out).to.equalBytes(hmac(sha256, patterned(65), patterned(10)))
    expect(states.filter(state => state.destroyed && isAllZero(state.buffer))).to.have.length(3)
  })
})
