import { expect } from 'aegir/chai'
import * as fc from 'fast-check'
import { listAlgorithms } from '../../src/crypto/index.ts'
import { InvalidConfigError, formatPattern, listPatterns, parsePattern, patternFromName, suiteFromName } from '../../src/noise.ts'
import { check } from './check.ts'

const { classical, postQuantum } = listPatterns()
const algorithms = listAlgorithms()

const legalNames = fc.record({
  base: fc.constantFrom(...classical, ...postQuantum),
  hfs: fc.boolean(),
  psks: fc.subarray(['psk1', 'psk2']),
  dh: fc.constantFrom(...algorithms.dh),
  kem: fc.constantFrom(...algorithms.kem),
  cipher: fc.constantFrom(...algorithms.cipher),
  hash: fc.constantFrom(...algorithms.hash)
}).map(({ base, hfs, psks, dh, kem, cipher, hash }) => {
  const isPq = base.startsWith('pq')
  const oneWay = /^(pq)?.$/.test(base)
  const hybrid = hfs && !isPq && !oneWay
  const modifiers = [...(hybrid ? ['hfs'] : []), ...psks.filter(psk => psk === 'psk1' ? !isPq : !oneWay)]

  return `Noise_${base}${modifiers.join('+')}_${[!isPq && dh, (isPq || hybrid) && kem].filter(Boolean).join('+')}_${cipher}_${hash}`
})

/** `texts` with a few characters removed, and a few put in. */
function damaged (texts: fc.Arbitrary<string>, ...words: string[]): fc.Arbitrary<string> {
  const insert = fc.oneof(fc.constantFrom('', '__proto__', 'constructor', ...words), fc.string({ unit: 'binary', maxLength: 2 }))

  return fc.tuple(texts, fc.array(fc.tuple(fc.nat(), fc.nat(4), insert), { minLength: 1, maxLength: 2 })).map(([text, edits]) => edits.reduce((text, [at, removed, added]) => {
    const start = at % (text.length + 1)

    return text.slice(0, start) + added + text.slice(start + removed)
  }, text))
}

async function orRefused <T> (parse: () => T | Promise<T>): Promise<T | undefined> {
  try {
    return await parse()
  } catch (err) {
    expect(err).to.be.instanceOf(InvalidConfigError)
  }
}

describe('protocol names', () => {
  it('accepts every legal name as it is spelled', async () => {
    await check(200, legalNames, async name => {
      expect((await suiteFromName(name)).name).to.equal(name)
    })
  })

  it('refuses a damaged name with our error, and never reads it as another', async () => {
    await check(500, damaged(legalNames, '_', '+', '-', 'hfs', 'psk0', 'psk01', 'fallback', '1', 'pq', '25519', 'MLKEM768'), async name => {
      expect((await orRefused(async () => suiteFromName(name)))?.name).to.be.oneOf([name, undefined])
    })
  })
})

describe('arrow notation', () => {
  const patterns = legalNames.map(name => patternFromName(name.split('_')[1]))

  it('survives a round trip, with any spacing and line ending', async () => {
    await check(200, fc.tuple(patterns, fc.constantFrom('', ' ', '\t  '), fc.constantFrom('\n', '\r\n', '\n\n  ')), ([pattern, space, newline]) => {
      expect(parsePattern(pattern.name, formatPattern(pattern).replaceAll(' ', space).replaceAll('\n', newline))).to.deep.equal(pattern)
    })
  })

  it('reads a Bob-initiated pattern as its canonical form', async () => {
    const swapped: Record<string, string> = { '->': '<-', '<-': '->', es: 'se', se: 'es' }

    await check(100, patterns, pattern => {
      expect(parsePattern(pattern.name, formatPattern(pattern).replace(/->|<-|\bes\b|\bse\b/g, word => swapped[word]))).to.deep.equal(pattern)
    })
  })

  it('once damaged, is refused with our error or reads as something that can be written again', async () => {
    await check(500, damaged(patterns.map(formatPattern), '\n', '...', '->', '<-', ',', ', e', ', ss', ', psk', '\n<-'), async notation => {
      const pattern = await orRefused(() => parsePattern('P', notation))

      expect(pattern && parsePattern('P', formatPattern(pattern))).to.deep.equal(pattern)
    })
  })
})
