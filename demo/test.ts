// `npm run test:demo`: starts the demo, and uses its page in Chromium.
import { once } from 'node:events'
import { after, before, describe, it } from 'node:test'
import { expect } from 'aegir/chai'
import { launchChromium } from '../test/browsers/launch-browser.ts'
import { testAccess } from './test/access.ts'
import { testConnect } from './test/connect.ts'
import { testExplore } from './test/explore.ts'
import { testLargeText } from './test/large-text.ts'
import { testPaste } from './test/paste.ts'
import { startDemo, visit } from './test/running-demo.ts'
import { testTabs } from './test/tabs.ts'
import type { RunningDemo, Visit } from './test/running-demo.ts'
import type { Browser } from 'playwright-core'

describe('the demo', { timeout: 500_000 }, () => {
  let browser: Browser
  let demo: RunningDemo
  let shared: Visit

  before(async () => {
    browser = await launchChromium(['--allow-loopback-in-peer-connection'])
    demo = await startDemo()
    shared = await visit(browser, demo.url, { hasTouch: true })
  })

  after(async () => {
    demo?.child.kill('SIGKILL')
    await browser?.close()
  })

  describe('Connect', () => { testConnect(() => ({ demo, page: shared.page })) })
  describe('pasting', () => { testPaste(() => ({ demo, page: shared.page })) })
  describe('Two tabs', () => { testTabs(() => browser) })
  describe('Explore', () => { testExplore(() => shared.page) })
  describe('access', () => { testAccess(() => shared.page) })
  describe('200% text on a phone', () => { testLargeText(() => shared.page) })

  describe('the page', () => {
    it('threw nothing, broke no policy and fetched nothing from elsewhere in all of the above', () => {
      expect(shared.faults).to.deep.equal([])
    })

    it('has no inline script or style', async () => {
      expect(await shared.page.locator('script:not([src]), style, [style]').count()).to.equal(0)
    })

    it('is under a policy that stops inline style and markup from strings', async () => {
      const policy = (await fetch(demo.url)).headers.get('content-security-policy')

      expect(policy).to.include("default-src 'none'; script-src 'self'; style-src 'self'").and.not.include('unsafe')
      await expect(shared.page.evaluate(() => { document.body.innerHTML = '<p>markup</p>' })).to.be.rejectedWith('TrustedHTML')

      expect(await shared.page.evaluate(() => {
        document.body.setAttribute('style', 'display: none')

        return getComputedStyle(document.body).display
      })).to.equal('block')
    })
  })

  describe('the process', () => {
    it('serves nothing but the page', async () => {
      for (const name of ['main.ts', 'package.json', 'constructor']) {
        expect((await fetch(demo.url + name)).status, name).to.equal(404)
      }
    })

    it('stops cleanly on Ctrl-C, with connections open', { skip: process.platform === 'win32' && 'Windows can\'t send Ctrl-C to one process' }, async () => {
      for (const address of [demo.hybrid, demo.classical, demo.relay]) {
        await once(new WebSocket(`ws://127.0.0.1:${address.split('/')[4]}`), 'open')
      }

      demo.child.kill('SIGINT')

      expect(await demo.exited).to.deep.equal({ code: 0, stderr: '' })
    })
  })
})
