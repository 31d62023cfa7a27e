import { noise as stockNoise } from '@libp2p/noise'
import { tls } from '@libp2p/tls'
import { expect } from 'aegir/chai'
import { noise, noiseHFS, securityOf } from '../../src/index.ts'
import { suiteFromName } from '../../src/noise.ts'
import { link, startNode, stopAll } from '../fixtures/nodes.ts'
import { guardedNode, upgradeNative } from './policy/guarded-node.ts'

const UNVERIFIED = { postQuantum: false, keyExchange: undefined }

describe('securityOf', () => {
  afterEach(stopAll)

  const own = async (name: string): Promise<any[]> => [noise({ protocol: '/mine', suite: await suiteFromName(`Noise_${name}_ChaChaPoly_SHA256`) })]

  for (const [name, encrypters, keyExchange, postQuantum] of [
    ['the hybrid', () => [noiseHFS()], 'X25519MLKEM768', true],
    ['the Working Draft\'s id', () => [noiseHFS({ protocol: '/noise-mlkem768-hfs/0.1.0' })], 'X25519MLKEM768', true],
    ['our /noise', () => [noise()], 'X25519', false],
    ['a stock /noise', () => [stockNoise()], 'X25519', false],
    ['another hybrid suite', async () => own('XXhfs_448+MLKEM1024'), 'X448MLKEM1024', true],
    ['pqXX', async () => own('pqXX_MLKEM512'), 'MLKEM512', true],
    ['another classical suite', async () => own('XX_448'), 'X448', false],
    ['an encrypter that we don\'t know', () => [(components: any) => Object.assign(stockNoise()(components), { protocol: '/theirs' })], undefined, false]
  ] as any[]) {
    it(`names ${keyExchange} for ${name}, from connection:open until after the close`, async () => {
      const nodes = [await startNode([noiseHFS({ protocol: '/unused' }), ...await encrypters()]), await startNode([noise({ protocol: '/idle' }), ...await encrypters()])]
      const said: unknown[] = []

      nodes.forEach(node => { node.addEventListener('connection:open', ({ detail }) => said.push(securityOf(detail))) })
      await link(nodes[0], nodes[1])

      const [connection] = nodes[0].getConnections()

      await connection.close()
      expect([...said, securityOf(connection)]).to.deep.equal(Array(3).fill({ postQuantum, keyExchange }))
    })
  }

  it('says unverified of a transport\'s own encryption, even if the policy is told to trust it', async () => {
    const node = await guardedNode({ require: 'always', postQuantumProtocols: ['native'] })

    await upgradeNative(node, 'upgradeInbound', (await startNode([])).peerId)

    expect(node.getConnections().map(securityOf)).to.deep.equal([UNVERIFIED])
  })

  it('says unverified of TLS on a node without this package', async () => {
    const node = await startNode([tls()])

    expect(securityOf(await node.dial((await startNode([tls()])).getMultiaddrs()))).to.deep.equal(UNVERIFIED)
  })

  it('refuses what is no connection', () => {
    for (const wrong of [undefined, {}, '/noise', Promise.resolve(), new CustomEvent('connection:open')]) {
      expect(() => securityOf(wrong as any)).to.throw('takes a libp2p Connection').with.property('name', 'InvalidUsageError')
    }
  })
})
