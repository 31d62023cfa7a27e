import { noise as stockNoise } from '@libp2p/noise'
import { plaintext } from '@libp2p/plaintext'
import { tcp } from '@libp2p/tcp'
import { tls } from '@libp2p/tls'
import { webSockets } from '@libp2p/websockets'
import { expect } from 'aegir/chai'
import { noise, noiseHFS, postQuantumPolicy } from '../../../src/index.ts'
import { HYBRID, startNode, stopAll } from '../../fixtures/nodes.ts'
import { TLS, classicalTls, tlsWith } from '../../fixtures/tls.ts'
import { run } from '../run.ts'
import { closeServers, line, probe, proxy } from './servers.ts'
import type { Socket } from 'node:net'

const PLAINTEXT = '/plaintext/2.0.0'

const policy = (require: any, dryRun = false): object => ({ services: { policy: postQuantumPolicy({ require, dryRun }) } })
const nodeAt = async (encrypters: any[], options = {}): Promise<string> => String((await startNode(encrypters, options)).getMultiaddrs()[0])
const isFirstOfNoise = (chunk: Buffer): boolean => chunk.length === 34 && chunk[1] === 32
const hangUp = (dialer: Socket): boolean => dialer.end() != null

/** An encrypter that the probe can't run, and that hangs up on what it can't read. */
const foreign = (protocol: string) => () => ({ protocol, secureInbound: async () => { throw new Error('unreadable') }, secureOutbound: async () => {} })

/** As a node whose clock is far behind the probe's. */
function tlsRefusingCertificates (components: any): any {
  const encrypter = tls()(components)
  const secureInbound = encrypter.secureInbound.bind(encrypter)

  return Object.assign(encrypter, { secureInbound: async (stream: any) => secureInbound(stream, { remotePeer: components.peerId }) })
}

describe('noise-hfs probe --strict', function () {
  this.timeout(60_000)

  afterEach(async () => {
    closeServers()
    await stopAll()
  })

  it('passes a peer that refuses every classical connection, before or after its handshake', async () => {
    const all = [noiseHFS(), tls(), noise(), plaintext()]
    const overWebSocket = { addresses: { listen: ['/ip4/127.0.0.1/tcp/0/ws'] }, transports: [tcp(), webSockets()] }
    const results = await probe(
      '--strict',
      await nodeAt([noiseHFS()]),
      await nodeAt([tlsWith('X25519MLKEM768')]),
      await nodeAt([noiseHFS(), classicalTls()], policy('always')),
      await nodeAt(all, { ...policy('always'), connectionManager: {} }),
      await nodeAt(all, policy(() => true)),
      await nodeAt(all, { ...policy('always'), ...overWebSocket }),
      await nodeAt(all, { ...policy(() => true), ...overWebSocket }),
      await nodeAt([noiseHFS(), noise({ protocol: '/mine/1' })], policy(() => true)),
      await nodeAt([noiseHFS(), noiseHFS({ protocol: '/mine/1' })])
    )

    expect(results.map(({ postQuantum, error, unverified, classical }) => error ?? unverified ?? classical ?? postQuantum)).to.deep.equal(Array(9).fill(true))
  })

  it('sees a refusal whose reset takes the unread answer with it, as at Kubo\'s relay', async () => {
    const address = await proxy(await startNode([noiseHFS(), noise()]), (chunk, dialer) => chunk.includes(line('/noise')) && dialer.resetAndDestroy() != null)

    expect((await probe('--strict', address))[0]).to.include({ postQuantum: true })
  })

  it('names each classical connection that a peer admits', async () => {
    const exceptPlaintext = (_: unknown, { protocol }: any): boolean => protocol !== PLAINTEXT
    const cases = [
      ['/noise', await nodeAt([noiseHFS(), noise()])],
      ['/noise', await nodeAt([noiseHFS(), stockNoise()], policy('always', true))],
      [`${TLS}, /noise`, await nodeAt([noiseHFS(), tls(), noise()], policy('known-peers'))],
      // Without muxers it marks the probe, and would refuse that identity's /noise.
      ['/noise', await nodeAt([noiseHFS(), noise()], { ...policy('known-peers'), streamMuxers: [] })],
      [TLS, await nodeAt([noiseHFS(), tls()])],
      [TLS, await nodeAt([tlsWith('X25519MLKEM768:P-384')])],
      [PLAINTEXT, await nodeAt([noiseHFS(), noise(), plaintext()], policy(exceptPlaintext))],
      ['/mine/1', await nodeAt([noiseHFS(), noise({ protocol: '/mine/1' })])]
    ]

    for (const [index, result] of (await probe('--strict', ...cases.map(([, address]) => address))).entries()) {
      expect(result, `case ${index}`).to.include({ postQuantum: false, classical: `it doesn't refuse a classical connection on ${cases[index][0]}, as --strict demands` })
    }
  })

  it('takes no time-out, limit or unknown protocol for a refusal', async () => {
    const [open, closed] = [await startNode([noiseHFS(), noise()]), await startNode([noiseHFS(), noise()], policy('always'))]
    let [accidents, hybrids] = [0, 0]

    const cases = [
      [await proxy(open, isFirstOfNoise), 'not seen to refuse /noise: /noise handshake failed: no answer within 2 s'],
      [await proxy(open, chunk => chunk.includes(line('/noise'))), 'not seen to refuse every classical connection'],
      [await proxy(open, (chunk, dialer) => isFirstOfNoise(chunk) && dialer.write(Buffer.from('\x00\x03bad'))), 'not seen to refuse /noise'],
      [await proxy(open, (chunk, dialer) => isFirstOfNoise(chunk) && accidents++ === 0 && hangUp(dialer)), 'doesn\'t refuse a classical connection on /noise'],
      // It lets one handshake through, and cuts every later one.
      [await proxy(open, (chunk, dialer) => (isFirstOfNoise(chunk) || (chunk.length > 1000 && hybrids++ > 0)) && hangUp(dialer)), 'a post-quantum connection failed too'],
      [await proxy(closed, chunk => chunk.includes(line('ls'))), 'its protocols could not be listed'],
      [await proxy(open, (chunk, dialer) => !chunk.includes(line(HYBRID)) && chunk.includes('/multistream') && hangUp(dialer)), 'it hung up without an answer'],
      [await nodeAt([noiseHFS(), tlsRefusingCertificates]), 'it hung up on post-quantum TLS too'],
      [await nodeAt([noiseHFS(), foreign('/other/1')]), 'not seen to refuse /other/1: the probe can\'t run that protocol'],
      [await nodeAt([noiseHFS(), foreign('/other/\x1b[2J')]), 'no short and printable id']
    ]

    for (const [index, result] of (await probe('--strict', '--any-dial-order', '--timeout', 2, ...cases.map(([address]) => address))).entries()) {
      expect(result, `case ${index}`).to.include({ postQuantum: false, error: null })
      expect(result.unverified ?? result.classical, `case ${index}`).to.include(cases[index][1])
    }
  })

  it('says what the peer refuses', async () => {
    const address = await nodeAt([noiseHFS(), tls(), noise()], policy('always'))
    const accepts = `\n  accepts     ${HYBRID}, ${TLS}\n`

    expect((await run(['probe', address])).stdout).to.include(`${accepts}  refuses     /noise\n`)
    expect((await run(['probe', '--strict', address])).stdout).to.include(`${accepts}  refuses     /noise, ${TLS} with classical groups\n`)

    const stalling = await proxy(await startNode([noiseHFS(), noise()]), isFirstOfNoise)

    expect((await run(['probe', '--timeout', '2', stalling])).stdout).to.include('/noise (its handshake failed)').and.not.include('refuses')
  })
})
