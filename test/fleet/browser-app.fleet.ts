// The guide's browser app, in two pages of Chromium that share no storage.
import assert from 'node:assert/strict'
import { chromiumWith } from '../browsers/webrtc.ts'
import { HYBRID } from '../fixtures/nodes.ts'
import { BROWSER_VARIANTS } from './browser-variants.ts'
import { eventually } from './eventually.ts'
import { extractRecipes, recipe } from './guide.ts'
import type { Tab, WebRTCBrowser } from '../browsers/webrtc.ts'
import type { Libp2p } from '@libp2p/interface'

describe('the browser app', () => {
  let browser: WebRTCBrowser | undefined
  let relay: Libp2p | undefined

  before(extractRecipes)
  after(async () => Promise.all([browser?.close(), relay?.stop()]))

  it('keeps syncing with its server stopped, and has no byte that isn\'t post-quantum', async () => {
    const { startRelay } = await recipe('relay.js')

    relay = await startRelay('/ip4/127.0.0.1/tcp/0/ws') as Libp2p
    browser = await chromiumWith({ entryPoints: ['test/fleet/browser-app-page.js'], plugins: [BROWSER_VARIANTS] })

    const tabs = [await browser.open(), await browser.open()]
    const relayAddress = String(relay.getMultiaddrs()[0])
    const [address] = await Promise.all(tabs.map(async tab => tab.call('start', relayAddress)))

    await tabs[1].call('connect', address)
    await expectInBoth(tabs, 'subscribers', 1)
    await Promise.all(tabs.map(async tab => tab.call('send', 'before')))
    await expectInBoth(tabs, 'received', ['before'])

    await relay.stop()
    await expectInBoth(tabs, 'connections', [{ isWebRTC: true, encryption: HYBRID }])

    const long = 'after'.repeat(20_000)

    await Promise.all(tabs.map(async tab => tab.call('send', long)))
    await expectInBoth(tabs, 'received', ['before', long])

    for (const tab of tabs) {
      const { postQuantum, ...others } = (await tab.call('report')).bytes

      assert.ok(postQuantum > 2 * long.length, `only ${postQuantum} bytes are post-quantum`)
      assert.deepEqual(others, { classical: 0, unverified: 0 })

      // The relay's mark, and the other tab's.
      assert.equal((await tab.call('storedKeys')).filter((key: string) => key.includes('/post-quantum-peers/')).length, 2)
    }
  })
})

async function expectInBoth (tabs: Tab[], name: string, expected: unknown): Promise<void> {
  for (const tab of tabs) {
    await eventually(async () => { assert.deepEqual(await tab.call(name), expected) })
  }
}
