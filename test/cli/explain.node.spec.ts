import { stripVTControlCharacters } from 'node:util'
import { expect } from 'aegir/chai'
import { suiteFromName } from '../../src/noise.ts'
import { namesOfEveryKind, output, run } from './run.ts'
import type { Walkthrough } from '../../src/cli/explain/walkthrough.ts'

async function explained (name: string): Promise<Walkthrough> {
  return JSON.parse(await output('explain', name, '--json'))
}

/** The cells of the rows for tokens and payloads. */
async function rows (name: string): Promise<string[]> {
  const lines = (await output('explain', name)).split('\n')

  return lines.filter(line => /^ {2}(?!total)[a-z]\w* +\d+ {2}/.test(line)).map(line => line.trim().replace(/ {2,}/g, ' | '))
}

describe('noise-hfs explain', () => {
  it('walks through XXhfs for both sides', async () => {
    expect(await rows('XXhfs')).to.deep.equal([
      'e | 32 | sends e | reads re | in clear',
      'e1 | 1184 | sends e1 | reads re1 | in clear',
      'payload | 0 | sends | reads | in clear',
      'e | 32 | reads re | sends e | in clear',
      'ee | 0 | DH(e, re) | DH(e, re) | MixKey',
      'ekem1 | 1104 | Decaps(e1) | Encaps(re1) | MixKey | encrypted',
      's | 48 | reads rs | sends s | encrypted, post-quantum',
      'es | 0 | DH(e, rs) | DH(s, re) | MixKey',
      'payload | 16 | reads | sends | encrypted, post-quantum',
      's | 48 | sends s | reads rs | encrypted, post-quantum',
      'se | 0 | DH(s, re) | DH(e, rs) | MixKey',
      'payload | 16 | sends | reads | encrypted, post-quantum'
    ])
  })

  it('walks through Noise Pipes, from the IK message that fails', async () => {
    expect(await rows('XXfallback')).to.deep.equal([
      'e | 32 | sends e | reads re | in clear',
      'es | 0 | DH(e, rs) | DH(s, re) | MixKey',
      's | 48 | sends s | fails | encrypted',
      'ss | 0 | DH(s, rs) | skips | MixKey',
      'payload | 16 | sends | skips | encrypted',
      'e | 32 | reads re | sends e | in clear',
      'ee | 0 | DH(e, re) | DH(e, re) | MixKey',
      's | 48 | reads rs | sends s | encrypted',
      'se | 0 | DH(e, rs) | DH(s, re) | MixKey',
      'payload | 16 | reads | sends | encrypted',
      's | 48 | sends s | reads rs | encrypted',
      'es | 0 | DH(s, re) | DH(e, rs) | MixKey',
      'payload | 16 | sends | reads | encrypted'
    ])
  })

  it('tells encryption under a public key from encryption under a secret', async () => {
    expect((await rows('INpsk1')).slice(0, 4)).to.deep.equal([
      'e | 32 | sends e | reads re | MixKey | in clear',
      's | 48 | sends s | reads rs | encrypted, no secret',
      'psk | 0 | adds psk | adds psk | MixKeyAndHash',
      'payload | 16 | sends | reads | encrypted'
    ])
  })

  it('gives the known totals', async () => {
    const totals = { NN: [80, 2288, 2368], XX: [192, 6928, 2480], IK: [144, 5696, 2448], KK: [96, 4496, 2400] }

    for (const [base, expected] of Object.entries(totals)) {
      const walks = await Promise.all([base, `pq${base}`, `${base}hfs`].map(explained))

      expect(walks.map(({ totals }) => totals.bytes), base).to.deep.equal(expected)
    }
  })

  it('accounts for every token and byte of every kind of name', async () => {
    for (const name of namesOfEveryKind()) {
      const { protocol, fallbackFrom, messages } = await explained(name)
      const suite = await suiteFromName(protocol)
      const own = messages.slice(fallbackFrom == null ? 0 : 1)

      expect(protocol).to.include(name)
      expect(own.map(({ tokens }) => tokens.map(({ token }) => token)), name).to.deep.equal(suite.pattern.messages)
      expect(own.map(({ bytes }) => bytes), name).to.deep.equal(suite.messageLengths)
      expect(own.map(({ payload }) => payload.bytes), name).to.deep.equal(own.map(({ payload }) => payload.encrypted ? 16 : 0))
      expect(JSON.stringify(own), name).to.not.match(/fails|skips/)
    }
  })

  it('adds colour without moving anything', async () => {
    const coloured = (await run(['explain', 'IK'], '', true)).stdout
    const steady = (text: string): string => text.replace(/[\d.]+ ms *|[0-9a-f]{64}/g, '')

    expect(coloured).to.include('\x1b[32mencrypted')
    expect(steady(stripVTControlCharacters(coloured))).to.equal(steady(await output('explain', 'IK')))
  })
})
