// js-libp2p can only dial WebTransport, so no listener with the tunnel exists to test against.
import assert from 'node:assert/strict'
import { chromiumWith } from '../browsers/webrtc.ts'
import { BROWSER_VARIANTS } from './browser-variants.ts'
import { startKubo } from './kubo.ts'
import type { Kubo } from './kubo.ts'
import type { Tab, WebRTCBrowser } from '../browsers/webrtc.ts'

describe('Chromium, dialing Kubo over WebTransport,', () => {
  let kubo: Kubo
  let browser: WebRTCBrowser | undefined
  let tab: Tab

  before(async () => {
    kubo = await startKubo({ udp: ['/ip4/127.0.0.1/udp/0/quic-v1/webtransport'] })
    browser = await chromiumWith({ entryPoints: ['test/fleet/webtransport-page.js'], plugins: [BROWSER_VARIANTS] })
    tab = await browser.open()
  })
  after(async () => Promise.all([browser?.close(), kubo?.stop()]))

  it('connects natively where the policy allows it', async () => {
    assert.equal(await tab.call('dial', String(kubo.getMultiaddrs()[0]), 'known-peers'), 'native')
  })

  it('gives the policy\'s reason once Kubo has declined the tunnel', async () => {
    for (let i = 0; i < 8; i++) {
      await assert.rejects(tab.call('dial', String(kubo.getMultiaddrs()[0]), 'always'), /PostQuantumRequiredError: refused native/)
    }
  })
})
