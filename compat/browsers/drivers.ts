// Chromium through Playwright, and Firefox through WebDriver BiDi, behind one small interface.
import { launchChromium } from '../launch-browser.ts'
import { launchFirefox } from './firefox.ts'

/** Plain HTTP from loopback counts as secure, so the browsers map this name to it. */
export const INSECURE_HOST = 'insecure.test'

export interface Driver {
  version: string
  /** Loads a page, and gives the value of its `outcome` promise as JSON. */
  visit(url: string): Promise<string>
  close(): Promise<void>
}

const OUTCOME = 'outcome.then(JSON.stringify)'

export async function chromium (): Promise<Driver> {
  const browser = await launchChromium(['--no-proxy-server', `--host-resolver-rules=MAP ${INSECURE_HOST} 127.0.0.1, MAP localhost 127.0.0.1, MAP * ~NOTFOUND`])

  return {
    version: browser.version(),
    async visit (url) {
      const page = await browser.newPage()

      try {
        await page.goto(url, { timeout: 0 })

        return await page.evaluate<string>(OUTCOME)
      } finally {
        await page.close()
      }
    },
    close: async () => browser.close()
  }
}

export async function firefox (): Promise<Driver> {
  const { version, send, close } = await launchFirefox({ 'network.dns.localDomains': INSECURE_HOST })

  return {
    version,
    async visit (url) {
      const { context } = await send('browsingContext.create', { type: 'tab' })

      try {
        await send('browsingContext.navigate', { context, url, wait: 'complete' })
        const { result, exceptionDetails } = await send('script.evaluate', { expression: OUTCOME, target: { context }, awaitPromise: true })

        if (exceptionDetails != null) {
          throw new Error(exceptionDetails.text)
        }

        return result.value
      } finally {
        await send('browsingContext.close', { context })
      }
    },
    close
  }
}
