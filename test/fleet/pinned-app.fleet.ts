// The manual's server and browser app with pins, on LevelDB and in Chromium.
import assert from 'node:assert/strict'
import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import path from 'node:path'
import { securityOf } from '../../src/index.ts'
import { chromiumWith } from '../browsers/webrtc.ts'
import { BROWSER_VARIANTS } from './browser-variants.ts'
import { eventually } from './eventually.ts'
import { extractRecipes, recipe } from './guide.ts'
import type { WebRTCBrowser } from '../browsers/webrtc.ts'

describe('a server and its browsers, with pins', () => {
  let folder: string
  let browser: WebRTCBrowser
  let server: any

  async function restartServer (): Promise<void> {
    await server?.stop()
    server = await (await recipe('pinned-server.js')).startServer(folder, '/ip4/127.0.0.1/tcp/0/ws')
  }

  before(async () => {
    extractRecipes()
    folder = mkdtempSync(path.join(tmpdir(), 'pinned-server-'))
    browser = await chromiumWith({ entryPoints: ['test/fleet/pinned-app-page.js'], plugins: [BROWSER_VARIANTS] })
    await restartServer()
  })

  after(async () => {
    await Promise.all([browser?.close(), server?.stop()])
    rmSync(folder, { recursive: true })
  })

  it('proves the same keys both ways, after a restart and a reload too', async () => {
    const { peerId, fingerprint } = server.card
    const tab = await browser.open()
    const first = await tab.call('visit', server.card)

    assert.deepEqual([first.greeting, first.server], ['hello', fingerprint])
    await restartServer()
    assert.deepEqual(await tab.call('visit', { address: server.card.address, peerId, fingerprint }), first)

    await eventually(() => {
      assert.deepEqual(server.node.getConnections().map((each: any) => [String(each.remotePeer), securityOf(each).fingerprint]), [[first.peerId, first.own]])
    })
  })

  it('gives one identity to two tabs that first open together', async () => {
    const [one, other] = await (await browser.open()).call('visitTwiceAtOnce', server.card)

    assert.deepEqual(one, other)
  })

  it('refuses a server that proves another key, and names both', async () => {
    const pinned = 'ab'.repeat(20)
    const tab = await browser.open()

    await assert.rejects(tab.call('visit', { ...server.card, fingerprint: pinned }), ({ message }: Error) => message.includes(pinned) && message.includes(server.card.fingerprint))
  })
})
