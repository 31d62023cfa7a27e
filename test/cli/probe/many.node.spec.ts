import { Readable } from 'node:stream'
import { tls } from '@libp2p/tls'
import { expect } from 'aegir/chai'
import { main } from '../../../src/cli/main.ts'
import { noise, noiseHFS } from '../../../src/index.ts'
import { startNode, stopAll } from '../../fixtures/nodes.ts'
import { run } from '../run.ts'
import { closeServers, line, probe, serve } from './servers.ts'
import type { TestNode } from '../../fixtures/nodes.ts'
import type { Socket } from 'node:net'

/** A node with libp2p's default limits, and whether it admitted each connection. */
async function limitedNode (ports: number, encrypters = [noiseHFS(), noise(), tls()]): Promise<{ node: TestNode, admitted: boolean[] }> {
  const node = await startNode(encrypters, { addresses: { listen: Array(ports).fill('/ip4/127.0.0.1/tcp/0') }, connectionManager: {} })
  const manager = (node as any).components.connectionManager
  const accept = manager.acceptIncomingConnection.bind(manager)
  const admitted: boolean[] = []

  manager.acceptIncomingConnection = (connection: unknown) => admitted[admitted.push(accept(connection)) - 1]

  return { node, admitted }
}

const withoutIds = (node: TestNode): string[] => node.getMultiaddrs().map(address => address.toString().split('/p2p/')[0])

describe('noise-hfs probe, given many addresses', () => {
  afterEach(async () => {
    closeServers()
    await stopAll()
  })

  it('asks a listener once, on one connection for each protocol', async () => {
    const { node, admitted } = await limitedNode(1)
    const addresses = Array(500).fill([...node.getMultiaddrs().map(String), ...withoutIds(node)]).flat()
    const { code, stdout } = await run(['probe', '--json', '-'], addresses.join('\n'))

    expect(code).to.equal(0)
    expect(JSON.parse(stdout).map(({ address }) => address)).to.deep.equal(addresses)
    expect(admitted).to.deep.equal([true, true, true])
  })

  it('stays under the rate limit of a node with a few ports', async () => {
    const { node, admitted } = await limitedNode(3)

    expect((await probe(...withoutIds(node))).map(({ protocols }) => protocols.length)).to.deep.equal([3, 3, 3])
    expect(admitted).to.deep.equal(Array(9).fill(true))
  })

  it('stays under the rate limit of a node with many ports, by its id', async () => {
    const { node, admitted } = await limitedNode(9, [noise()])

    await probe(...node.getMultiaddrs())
    expect(admitted).to.deep.equal(Array(9).fill(true))
  })

  it('tries again where it could not know of the limit', async () => {
    const { node, admitted } = await limitedNode(9, [noise()])

    expect((await probe(...withoutIds(node))).map(({ handshake }) => handshake)).to.deep.equal(Array(9).fill('/noise'))
    expect(admitted).to.include(false)
  })

  it('asks 100 peers at a time, and a silent one holds up no other', async () => {
    const silent = await serve()
    const held: Socket[] = []
    const batches: number[] = []

    // The others answer only once 99 wait together, and the silent peer speaks only after the last of them.
    function hold (socket: Socket): void {
      if (held.push(socket) === 99) {
        setTimeout(answerAll, 100)
      }
    }

    function answerAll (): void {
      batches.push(held.length)
      held.splice(0).forEach(socket => socket.write(Buffer.concat([line('/multistream/1.0.0'), ...Array(6).fill(line('na'))])))
      silent.sockets[0].write(batches.length === 3 ? 'bye' : '')
    }

    const servers = await Promise.all(Array.from({ length: 3 * 99 }, async () => serve(hold)))
    const progress: string[] = []
    let stdout = ''

    await main(['probe', '--json', '--timeout', '30', '-'], {
      colour: false,
      input: () => Readable.from([Buffer.from([silent, ...servers].map(({ address }) => address).join('\n'))]),
      print: text => { stdout += text },
      printError: text => expect.fail(text),
      showProgress: text => progress.push(text)
    })

    expect(batches).to.deep.equal([99, 99, 99])
    expect(JSON.parse(stdout)[0].error).to.include('it sent "bye"')
    expect([progress[0], ...progress.slice(-2)]).to.deep.equal(['Probing: 0 of 298 done', 'Probing: 298 of 298 done', ''])
  })
})
