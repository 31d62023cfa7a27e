import { noise as stockNoise } from '@libp2p/noise'
import { tls } from '@libp2p/tls'
import { expect } from 'aegir/chai'
import { noise, noiseHFS, securityOf } from '../../../src/index.ts'
import { tlsOffersPostQuantum } from '../../../src/libp2p/upgrader/tls/runtime.ts'
import { HYBRID, link, startNode, stopAll } from '../../fixtures/nodes.ts'
import { TLS, tlsWith, withGroups } from '../../fixtures/tls.ts'

const orderOf = async (encrypters: any[]): Promise<string[]> => [...(await startNode(encrypters) as any).components.upgrader.getConnectionEncrypters().keys()]

describe('the order of a dial', () => {
  afterEach(stopAll)

  it('is post-quantum with every peer that can be, whatever the order of the list', async () => {
    const peers = [[[noise(), tls(), noiseHFS()], HYBRID], [[stockNoise(), tls()], TLS], [[tls(), stockNoise()], TLS]] as const
    const [h, t, n] = [noiseHFS(), tls(), noise()]

    for (const list of [[h, t, n], [h, n, t], [t, h, n], [t, n, h], [n, h, t], [n, t, h], [stockNoise(), t, h, n]]) {
      const node = await startNode(list)

      for (const [encrypters, protocol] of peers) {
        expect(await link(node, await startNode([...encrypters]))).to.equal(protocol)
      }

      expect(node.getConnections().map(connection => securityOf(connection).postQuantum)).to.deep.equal([true, true, true])
      expect(await link(node, await startNode([stockNoise()]))).to.equal('/noise')
      expect(node.errors).to.be.empty()
    }
  })

  it('leaves equals as they were listed', async () => {
    expect(await orderOf([noise({ protocol: '/b' }), noiseHFS({ protocol: '/z' }), noise(), tls(), noiseHFS(), noise({ protocol: '/a' })]))
      .to.deep.equal(['/z', HYBRID, TLS, '/b', '/noise', '/a'])
  })

  it('is the list\'s with keepOrder on either encrypter', async () => {
    expect(await orderOf([noise({ keepOrder: true }), tls(), noiseHFS()])).to.deep.equal(['/noise', TLS, HYBRID])
    expect(await orderOf([noise(), tls(), noiseHFS({ keepOrder: true })])).to.deep.equal(['/noise', TLS, HYBRID])
  })

  it('doesn\'t move TLS up where it offers no hybrid group', async () => {
    expect(await withGroups('X25519', async () => orderOf([noise(), tls(), noiseHFS()]))).to.deep.equal([HYBRID, '/noise', TLS])
  })

  for (const groups of ['auto', 'DEFAULT', 'X25519', 'P-256:X25519', 'X25519:X25519MLKEM768', '*X25519MLKEM768/X25519', '?x25519mlkem768:X25519', 'DEFAULT:-X25519MLKEM768', 'DEFAULT:-P-256']) {
    it(`rightly tells whether TLS offers a hybrid group with ${groups}`, async () => {
      const [client, server] = [await startNode([tlsWith(groups)]), await startNode([tlsWith('X25519MLKEM768')])]
      const connects = await client.dial(server.getMultiaddrs()).then(() => true, () => false)

      expect(await withGroups(groups, async () => tlsOffersPostQuantum())).to.equal(connects)
    })
  }
})
