import { once } from 'node:events'
import { connect, createServer } from 'node:net'
import { it } from 'node:test'
import { expect } from 'aegir/chai'
import { noiseHFS } from 'libp2p-noise-hfs'
import { ECHO_PROTOCOL, MAX_ECHO_LENGTH } from '../echo-protocol.ts'
import { startListener } from '../listener.ts'
import { HYBRID, MARKUP, descriptions, outcome } from './running-demo.ts'
import type { RunningDemo } from './running-demo.ts'
import type { Listener } from '../listener.ts'
import type { NoiseInit } from 'libp2p-noise-hfs'
import type { AddressInfo, Server, Socket } from 'node:net'
import type { TestContext } from 'node:test'
import type { Page } from 'playwright-core'

const CLOSE_FRAME = Uint8Array.of(0x88, 0)

export function testConnect (context: () => { demo: RunningDemo, page: Page }): void {
  async function submit (address: string): Promise<void> {
    await context().page.fill('#address', address)
    await context().page.click('#connect-form button')
  }

  async function dial (address: string): Promise<Record<string, string>> {
    await submit(address)

    return outcome(context().page)
  }

  async function choose (name: string): Promise<Record<string, string>> {
    const { page } = context()

    await page.getByRole('radio', { name }).check()
    await page.click('#connect-form button')

    return outcome(page)
  }

  it('has the listener filled in, connects post-quantum and echoes', async () => {
    const { demo, page } = context()

    expect(await page.inputValue('#address')).to.equal(demo.hybrid)
    await page.fill('#message', 'over the hybrid')
    const shown = await choose('Hybrid listener')

    expect(shown).to.include({ title: 'Connected, post-quantum', 'Remote peer': idOf(demo.hybrid), Protocol: HYBRID, 'Post-quantum': 'Yes', Echo: 'over the hybrid' })
    expect(shown.Handshake).to.match(/^\d+\.\d+ ms/)
  })

  it('names the provider of each primitive', async () => {
    const providers = await descriptions(context().page, '#providers')

    expect(providers).to.have.keys('X25519', 'ML-KEM-768', 'ChaCha20-Poly1305', 'SHA-256', 'Ed25519', 'ML-DSA-65')
    Object.values(providers).forEach(provider => expect(provider).to.match(/^(webcrypto|noble)/))
  })

  it('falls back for the classical-only peer', async () => {
    expect(await choose('Classical-only')).to.include({
      title: 'Connected, but classical', 'Remote peer': idOf(context().demo.classical), Declined: HYBRID, Protocol: '/noise', 'Post-quantum': 'No', Echo: 'over the hybrid'
    })
  })

  it('refuses the downgrade through the relay, and hangs up', async () => {
    const { demo, page } = context()
    const closed = page.waitForEvent('websocket').then(async socket => socket.waitForEvent('close'))
    const shown = await choose('stripping relay')

    expect(idOf(demo.relay)).to.equal(idOf(demo.hybrid))
    expect(shown).to.include({ title: 'Downgrade refused', Declined: HYBRID, Protocol: '/noise' }).and.not.have.property('Echo')
    expect(shown.Error).to.match(/^DowngradeDetectedError: /)
    await closed
  })

  it('dials a pasted address, with spaces around it and no peer id', async t => {
    const { address, node } = await ownPeer(t)

    expect(await dial(` ${withoutId(address.toString())}\n`)).to.include({ 'Remote peer': node.peerId.toString(), 'Post-quantum': 'Yes' })
    expect(await context().page.locator('[name=peer]:checked').count()).to.equal(0)
  })

  it('dials an address with quotes, a comma or a line break in it', async () => {
    const { demo: { hybrid }, page } = context()

    for (const pasted of [`"${hybrid}",`, `['${hybrid}']`, `Multiaddr(${hybrid})`, `${hybrid.slice(0, 50)}\n  ${hybrid.slice(50)}\n`, hybrid.replace('/p2p', '\n/p2p')]) {
      expect(await dial(pasted), pasted).to.include({ 'Remote peer': idOf(hybrid), 'Post-quantum': 'Yes' })
      expect(await page.isChecked('[value=hybrid]')).to.equal(true)
    }
  })

  it('echoes an empty message', async () => {
    await context().page.fill('#message', '')
    expect(await choose('Hybrid listener')).to.include({ Echo: 'Empty' })
    await context().page.fill('#message', 'hello')
  })

  it('explains a bad address, and dials nothing', async () => {
    const { demo, page } = context()
    const bare = withoutId(demo.hybrid)
    let sockets = 0

    page.on('websocket', () => sockets++)

    for (const [address, words] of [
      ['', 'Paste a multiaddr'],
      ['hello', 'not a multiaddr'],
      [demo.url, 'a URL, not a multiaddr'],
      ['/ip4/127.0.0.1/tcp/port/ws', 'not a valid multiaddr'],
      [bare.replace('/ws', ''), 'only WebSocket addresses'],
      [`/p2p/${idOf(demo.hybrid)}`, 'only WebSocket addresses'],
      [`${demo.hybrid}\n${demo.classical}`, 'That is 2 multiaddrs'],
      [demo.hybrid.slice(0, -5), 'not a peer id']
    ]) {
      await submit(address)
      expect(await page.getByRole('alert').innerText(), address).to.include(words)
      expect(await page.locator('#address[aria-invalid=true]:focus').count(), address).to.equal(1)
    }

    expect(sockets).to.equal(0)
    await dial(demo.hybrid)
    expect(await page.innerText('#address-error')).to.equal('')
  })

  it('explains an unreachable peer', async () => {
    const server = createServer()
    const address = await listen(server)
    await once(server.close(), 'close')

    const shown = await dial(address)

    expect(shown.title).to.equal('The peer could not be reached')
    expect(shown.explanation).to.include('Check the host and the port')
  })

  it('does not blame a reset or a close on the peer\'s protocols', async t => {
    const port = Number(context().demo.hybrid.split('/')[4])
    const hangUps = [(socket: Socket) => socket.resetAndDestroy(), (socket: Socket) => socket.end(), (socket: Socket) => socket.end(CLOSE_FRAME)]

    for (const hangUp of hangUps) {
      expect(await dial(await cuttingRelay(t, port, hangUp))).to.include({ title: 'The peer hung up' })
    }
  })

  it('gives up on a peer that never answers', async t => {
    expect(await dial(await silentPeer(t))).to.include({ title: 'The peer did not answer' })
  })

  it('drops a dial in progress for a new one', async t => {
    await submit(await silentPeer(t))
    await context().page.waitForSelector('#outcome[data-tone=busy]')

    expect(await choose('Hybrid listener')).to.include({ title: 'Connected, post-quantum' })
  })

  it('explains the wrong peer, no common protocol and a failed handshake', async t => {
    const { demo } = context()
    const stranger = await ownPeer(t, { protocol: '/other/1.0.0' })
    const otherPrologue = await ownPeer(t, { prologueBytes: Uint8Array.of(1) })

    expect(await dial(`${withoutId(demo.hybrid)}/p2p/${idOf(demo.classical)}`)).to.include({ title: 'Another peer answered' })
    expect(await dial(stranger.address.toString())).to.include({ title: 'No security protocol was agreed' })
    expect((await dial(otherPrologue.address.toString())).Error).to.include('prologue')
  })

  it('shows the connection when the echo is missing or too long', async t => {
    const peer = await ownPeer(t)

    await peer.node.unhandle(ECHO_PROTOCOL)
    expect(await dial(peer.address.toString())).to.include({ 'Post-quantum': 'Yes', Echo: `None: this peer doesn’t offer ${ECHO_PROTOCOL}.` })

    await replyWith(peer, 'x'.repeat(MAX_ECHO_LENGTH + 1))
    expect((await dial(peer.address.toString())).Echo).to.equal(`None: the reply is longer than ${MAX_ECHO_LENGTH} bytes.`)
  })

  it('keeps text from the user and from a peer as text', async t => {
    const { demo, page } = context()
    const peer = await ownPeer(t)
    const elements = page.locator('main img, #facts .echo *, #address-error *')

    await page.fill('#message', MARKUP)
    expect((await dial(demo.hybrid)).Echo).to.equal(MARKUP)
    expect(await elements.count()).to.equal(0)

    await replyWith(peer, `from the peer ${MARKUP}`)
    expect((await dial(peer.address.toString())).Echo).to.equal(`from the peer ${MARKUP}`)
    expect(await elements.count()).to.equal(0)

    await submit('/<img>/1')
    expect(await page.innerText('#address-error')).to.include('<img>')
    expect(await elements.count()).to.equal(0)
  })
}

function idOf (address: string): string {
  return address.split('/p2p/')[1]
}

function withoutId (address: string): string {
  return address.split('/p2p/')[0]
}

async function ownPeer (t: TestContext, init?: NoiseInit): Promise<Listener> {
  const peer = await startListener([noiseHFS(init)])
  t.after(async () => peer.stop())

  return peer
}

async function replyWith ({ node }: Listener, text: string): Promise<void> {
  await node.handle(ECHO_PROTOCOL, async stream => {
    await stream[Symbol.asyncIterator]().next()
    stream.send(new TextEncoder().encode(text))
    await stream.close()
  }, { force: true })
}

async function silentPeer (t: TestContext): Promise<string> {
  const sockets: Socket[] = []
  const server = createServer(socket => sockets.push(socket.on('error', () => {})))

  t.after(() => {
    server.close()
    sockets.forEach(socket => socket.destroy())
  })

  return listen(server)
}

/** Lets the WebSocket to `port` open, and hangs up at the page's first message. */
async function cuttingRelay (t: TestContext, port: number, hangUp: (socket: Socket) => void): Promise<string> {
  const server = createServer(socket => {
    const listener = connect(port, '127.0.0.1').on('error', () => {})

    t.after(() => [socket.destroy(), listener.destroy()])
    listener.pipe(socket.on('error', () => {}))
    socket.once('data', request => {
      listener.write(request)
      socket.once('data', () => { hangUp(socket) })
    })
  })

  t.after(() => server.close())

  return listen(server)
}

async function listen (server: Server): Promise<string> {
  await once(server.listen(0, '127.0.0.1'), 'listening')

  return `/ip4/127.0.0.1/tcp/${(server.address() as AddressInfo).port}/ws`
}
