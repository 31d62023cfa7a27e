import { tls } from '@libp2p/tls'
import { expect } from 'aegir/chai'
import { noise, noiseHFS } from '../../../src/index.ts'
import { HYBRID, startNode, stopAll } from '../../fixtures/nodes.ts'
import { TLS, classicalTls } from '../../fixtures/tls.ts'
import { run } from '../run.ts'
import { closeServers, line, probe, proxy } from './servers.ts'

const DRAFT = '/noise-mlkem768-hfs/0.1.0'
const IDENTITY_BOUND = '/noise-mlkem768-hfs/0.3.0'

const nodeAt = async (...encrypters: any[]): Promise<string> => String((await startNode(encrypters)).getMultiaddrs()[0])
const kept = (): any => noiseHFS({ keepOrder: true })

describe('noise-hfs probe, on what a default node would get', () => {
  afterEach(async () => {
    closeServers()
    await stopAll()
  })

  it('passes a node that dials classically only if asked', async () => {
    const cases = [
      ['/noise', await nodeAt(noise(), kept())],
      ['/noise', await nodeAt(noise({ keepOrder: true }), tls())],
      ['/noise', await nodeAt(noiseHFS({ protocol: DRAFT }), noise(), kept())],
      [TLS, await nodeAt(classicalTls(), kept(), noise())]
    ]
    const addresses = cases.map(([, address]) => address)

    for (const [index, result] of (await probe(...addresses)).entries()) {
      expect(result).to.include({ postQuantum: false, error: null, unverified: null })
      expect(result.classical).to.include(`it dials ${cases[index][0]} before`).and.include('--any-dial-order')
    }

    expect((await run(['probe', addresses[0]])).stdout).to.match(/^CLASSICAL [^]+\n {2}reason +by its signed order/)
    expect((await run(['probe', '--any-dial-order', ...addresses])).code).to.equal(0)
  })

  it('passes any order that leads to a post-quantum protocol first', async () => {
    const addresses = [await nodeAt(noise(), noiseHFS()), await nodeAt(tls(), kept(), noise()), await nodeAt(noiseHFS({ protocol: DRAFT }), kept(), noise())]

    expect((await run(['probe', ...addresses])).code).to.equal(0)
  })

  it('passes an id that a default node lacks only if asked', async () => {
    const cases = [
      [DRAFT, await nodeAt(noiseHFS({ protocol: DRAFT }), noise())],
      [DRAFT, await nodeAt(noiseHFS({ protocol: DRAFT }), classicalTls())],
      [IDENTITY_BOUND, await nodeAt(noiseHFS({ transcriptBinding: { variant: 'identity' } }))]
    ]

    for (const [id, address] of cases) {
      const [result] = await probe(address, '--any-dial-order')

      expect(result).to.include({ postQuantum: false, error: null, unverified: null })
      expect(result.classical).to.include(`add --protocol ${id}`)
      expect((await probe(address, '--protocol', id))[0]).to.include({ postQuantum: true, classical: null })
    }

    expect((await probe(await nodeAt(noiseHFS({ protocol: DRAFT }), tls(), noise())))[0].postQuantum).to.equal(true)
  })

  it('does not pass a node that dials an unchecked id first', async () => {
    const [hybrid, classical] = [await nodeAt(noiseHFS({ protocol: '/mine/1' }), kept(), noise()), await nodeAt(noise({ protocol: '/mine/1' }), kept(), noise())]

    expect((await probe(hybrid))[0].unverified).to.include('it dials /mine/1').and.include('--protocol')
    expect((await probe(hybrid, classical, '--protocol', '/mine/1')).map(({ postQuantum }) => postQuantum)).to.deep.equal([true, false])
  })

  it('does not pass a node whose order it could not read', async () => {
    const node = await startNode([noise(), kept()])
    const silentOnProposal = await proxy(node, chunk => chunk.includes(line('/noise')))
    const silentInHandshake = await proxy(node, chunk => chunk.length === 34 && chunk[1] === 32)

    for (const result of await probe(silentOnProposal, silentInHandshake, '--timeout', 2)) {
      expect(result).to.include({ postQuantum: false, handshake: HYBRID })
      expect(result.unverified).to.include('its dial order could not be read').and.include('no answer within 2 s')
    }
  })
})
