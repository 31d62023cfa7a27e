// Chromium through Playwright, and Firefox through Puppeteer: Playwright drives only its own build of Firefox.
import puppeteer from 'puppeteer-core'
import { findFirefox, launchChromium } from './launch-browser.ts'
import type { Browser as Firefox } from 'puppeteer-core'

/** Plain HTTP from loopback counts as secure, so the browsers map this name to it. */
export const INSECURE_HOST = 'insecure.test'

export interface Driver {
  version: string
  /** Loads a page, and gives the value of its `outcome` promise as JSON. */
  visit(url: string): Promise<string>
  close(): Promise<void>
}

/** What the two libraries have in common. */
interface Browser {
  newPage(): Promise<{
    goto(url: string, options: { timeout: number }): Promise<unknown>
    evaluate(expression: string): Promise<unknown>
    close(): Promise<void>
  }>
  close(): Promise<void>
}

export async function chromium (): Promise<Driver> {
  const browser = await launchChromium([
    '--no-proxy-server',
    `--host-resolver-rules=MAP ${INSECURE_HOST} 127.0.0.1, MAP localhost 127.0.0.1, MAP * ~NOTFOUND`
  ])

  return drive(browser, browser.version())
}

export async function firefox (): Promise<Driver> {
  const browser = await launchFirefox()

  return drive(browser, (await browser.version()).replace('firefox/', ''))
}

export async function launchFirefox (extraPrefs: Record<string, unknown> = {}): Promise<Firefox> {
  return puppeteer.launch({
    browser: 'firefox',
    executablePath: findFirefox(),
    timeout: 90_000,
    // The caller limits each visit.
    protocolTimeout: 0,
    extraPrefsFirefox: {
      'dom.security.https_first': false,
      // The driver attaches a debugger, for which Firefox would record a stack at every await.
      'javascript.options.asyncstack': false,
      // This keeps Firefox from all its own services. Local names still resolve.
      'network.dns.disabled': true,
      'network.dns.localDomains': INSECURE_HOST,
      'network.proxy.type': 0,
      ...extraPrefs
    }
  })
}

function drive (browser: Browser, version: string): Driver {
  return {
    version,
    async visit (url) {
      const page = await browser.newPage()

      try {
        await page.goto(url, { timeout: 0 })

        return String(await page.evaluate('outcome.then(JSON.stringify)'))
      } finally {
        await page.close()
      }
    },
    close: async () => browser.close()
  }
}
