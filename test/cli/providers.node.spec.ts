import { expect } from 'aegir/chai'
import { describeProviders } from '../../src/crypto/index.ts'
import { output } from './run.ts'

describe('noise-hfs providers', () => {
  it('shows the choice of this runtime, with every reason', async () => {
    const choices = await describeProviders({ reasons: true })
    const text = await output('providers')

    expect(text).to.match(/^ML-DSA-65 +(node:crypto|noble)$/m)
    expect(JSON.parse(await output('providers', '--json'))).to.deep.equal(choices)

    for (const [primitive, { provider, passedOver }] of Object.entries(choices)) {
      const lines = [`${primitive} ${provider}`, ...passedOver.map(other => ` not ${other.provider}: ${other.reason}`)]

      expect(text.replace(/ +/g, ' ')).to.include(`${lines.join('\n')}\n`)
    }
  })
})
