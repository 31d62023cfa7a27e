import { after, before, it } from 'node:test'
import { expect } from 'aegir/chai'
import { expectLargeTextToFit } from './large-text.ts'
import { HYBRID, MARKUP, descriptions, startDemo, watch } from './running-demo.ts'
import type { RunningDemo } from './running-demo.ts'
import type { Browser, BrowserContext, Page } from 'playwright-core'

const CONNECTED = 'Connected, direct and post-quantum'

/** One story, in order. It has a demo of its own, since it stops it. */
export function testTabs (browser: () => Browser): void {
  const faults: string[] = []
  let demo: RunningDemo
  let context: BrowserContext
  let first: Page
  let second: Page
  let waiting: Page

  before(async () => {
    demo = await startDemo()
    // Chromium offers loopback only to a page that may use the microphone. Such a page needs no mDNS either.
    context = await browser().newContext({ permissions: ['microphone'] })
    context.on('page', page => { watch(page, demo.url, faults) })
    await context.addInitScript(keepWebRtcOnLoopback)
  })

  after(async () => {
    demo?.child.kill('SIGKILL')
    await context?.close()
  })

  async function open (query = ''): Promise<Page> {
    const page = await context.newPage()
    await page.goto(demo.url + query)

    return page
  }

  async function invite (page: Page): Promise<Page> {
    const [opened] = await Promise.all([context.waitForEvent('page'), page.getByRole('link', { name: 'Open a second tab' }).click()])

    return opened
  }

  it('waits for a second tab, with nothing to send yet', async () => {
    first = await open()

    await reaches(first, 'Waiting for a second tab')
    expect(await first.isDisabled('#chat-message')).to.equal(true)
  })

  it('connects with one click, directly and post-quantum at both ends', async () => {
    second = await invite(first)

    for (const page of [second, first]) {
      await reaches(page, CONNECTED)
      const shown = await facts(page)

      expect(shown).to.include({ Path: 'Direct, with no limits', Protocol: HYBRID, 'Post-quantum': 'Yes X25519MLKEM768', Relay: 'Running' })
      expect(shown.Address).to.include('/webrtc/p2p/')
      expect(await page.evaluate('iceServers.flat()')).to.deep.equal([])
    }
  })

  it('carries messages both ways, as text', async () => {
    await say(first, second, MARKUP)
    await say(second, first, '量'.repeat(1000))

    expect(await first.locator('#messages .echo').allTextContents()).to.deep.equal([MARKUP, '量'.repeat(1000)])
    expect(await first.locator('#messages .echo *').count() + await second.locator('#messages .echo *').count()).to.equal(0)
  })

  it('keeps every label whole at 200% text on a phone', async () => {
    await expectLargeTextToFit(second)
  })

  it('says that the other tab closed, and takes another', async () => {
    await second.close()
    await reaches(first, 'The other tab closed')
    expect(await first.isDisabled('#chat-message')).to.equal(true)

    second = await invite(first)
    await say(second, first, 'a new tab')
  })

  it('connects again when the second tab reloads, even if WebRTC\'s set-up stalls once', async () => {
    await second.addInitScript(stallFirstDial)
    await second.reload()
    await say(second, first, 'reloaded')
    await reaches(first, CONNECTED)
    expect(await second.evaluate('iceServers.length'), 'dials').to.be.above(1)
  })

  it('explains a link that is cut short, or whose tab is gone', async () => {
    const { search } = new URL(second.url())

    waiting = await open(search.slice(0, -5))
    await reaches(waiting, 'This link names no tab')

    const gone = await waiting.getAttribute('#invitation', 'href')

    await waiting.goto(demo.url + gone)
    await reaches(waiting, 'The other tab was not found')
  })

  it('gives the cause when WebRTC fails, or the relay is out of reach', async () => {
    const page = await context.newPage()

    await page.addInitScript(() => { Reflect.set(RTCPeerConnection.prototype, 'createDataChannel', () => { throw new DOMException('no channel opened', 'TimeoutError') }) })
    await page.goto(demo.url + await waiting.getAttribute('#invitation', 'href'))
    await reaches(page, 'The tabs could not connect')
    expect(await page.innerText('#tabs .verdict p')).to.include('TimeoutError: no channel opened. A VPN')
    await expectLargeTextToFit(page)

    await page.addInitScript(() => { Reflect.set(globalThis, 'WebSocket', function () { throw new Error('no WebSocket opens') }) })
    await page.reload()
    await reaches(page, 'The relay can’t be reached')
    await page.close()
  })

  it('keeps talking when the demo is stopped, with no byte that is not post-quantum', async () => {
    demo.child.kill('SIGTERM')
    await demo.exited

    for (const [from, to] of [[first, second], [second, first]]) {
      await to.locator('#tabs dd', { hasText: 'Stopped' }).waitFor()
      const before = await postQuantumBytes(to)

      await say(from, to, 'x'.repeat(500))
      await reaches(to, CONNECTED)
      expect(await postQuantumBytes(to)).to.be.at.least(before + 500)
    }
  })

  it('tells a tab that has no partner that the relay is gone', async () => {
    await reaches(waiting, 'The relay can’t be reached')
    expect(await waiting.isHidden('#invitation')).to.equal(true)
  })

  it('still says that the other tab closed, with no relay', async () => {
    await first.close()
    await reaches(second, 'The other tab closed')
  })

  it('threw nothing and broke no policy in any tab', () => {
    expect(faults).to.deep.equal([])
  })
}

async function reaches (page: Page, title: string): Promise<void> {
  await page.locator('#tabs h3', { hasText: title }).waitFor().catch(async () => {
    expect.fail(`Expected "${title}", but the page says: ${await page.textContent('#tabs .verdict')}`)
  })
}

async function facts (page: Page): Promise<Record<string, string>> {
  await page.locator('#tabs dt', { hasText: 'Traffic' }).waitFor()

  return descriptions(page, '#tabs')
}

async function postQuantumBytes (page: Page): Promise<number> {
  const { Traffic } = await facts(page)

  expect(Traffic).to.match(/^[\d,]+ B post-quantum, 0 B classical, 0 B unverified$/)

  return parseInt(Traffic.replaceAll(',', ''))
}

async function say (from: Page, to: Page, text: string): Promise<void> {
  await reaches(from, CONNECTED)
  await from.fill('#chat-message', text)
  await from.press('#chat-message', 'Enter')
  await to.locator('#messages .received').getByText(text, { exact: true }).waitFor()
}

/** Runs in the page. It notes the ICE servers that the page asks for, uses none, and drops each candidate that is not loopback. */
function keepWebRtcOnLoopback (): void {
  const iceServers: unknown[] = []

  Object.assign(globalThis, {
    iceServers,
    RTCPeerConnection: class extends RTCPeerConnection {
      constructor (configuration?: RTCConfiguration) {
        super({ ...configuration, iceServers: [] })
        iceServers.push(configuration?.iceServers)
      }

      override async addIceCandidate (candidate?: RTCIceCandidateInit | null): Promise<void> {
        if (candidate?.candidate?.includes(' 127.0.0.1 ') === true) {
          await super.addIceCandidate(candidate)
        }
      }
    }
  })
}

/** Runs in the page. The first dial gets a channel that never opens. */
function stallFirstDial (): void {
  const { prototype } = RTCPeerConnection
  const { createDataChannel } = prototype

  prototype.createDataChannel = function (label) {
    prototype.createDataChannel = createDataChannel
    createDataChannel.call(this, label)

    return new EventTarget() as RTCDataChannel
  }
}
