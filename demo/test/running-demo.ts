import { spawn } from 'node:child_process'
import { once } from 'node:events'
import path from 'node:path'
import type { ChildProcess } from 'node:child_process'
import type { Browser, BrowserContextOptions, Page } from 'playwright-core'

export const HYBRID = '/noise-mlkem768-hfs/0.2.0'
export const MARKUP = '<img src=x onerror="document.title=1"><b>bold</b> &amp; 量子'

export interface RunningDemo {
  child: ChildProcess
  /** What it printed. */
  url: string
  hybrid: string
  classical: string
  relay: string
  exited: Promise<{ code: number | null, stderr: string }>
}

/** An open page, with everything that it did and should not have. */
export interface Visit {
  page: Page
  /** Uncaught errors, violations of the policy, and requests to other origins. */
  faults: string[]
}

/** Starts the demo in a process of its own, as `npm run demo` does. */
export async function startDemo (): Promise<RunningDemo> {
  const child = spawn(process.execPath, [path.join(import.meta.dirname, '../index.ts')], { timeout: 600_000, killSignal: 'SIGKILL' })
  let stdout = ''
  let stderr = ''

  child.stderr.on('data', chunk => { stderr += chunk })

  const exited = once(child, 'close').then(([code]) => ({ code, stderr }))
  const url = await new Promise<string>((resolve, reject) => {
    child.stdout.on('data', chunk => {
      stdout += chunk
      const [found] = /http:\/\/127\.0\.0\.1:\d+\//.exec(stdout) ?? []

      if (found != null) {
        resolve(found)
      }
    })

    exited.then(() => { reject(new Error(`The demo ended before it printed its address:\n${stderr}`)) }, reject)
  })

  const [hybrid, classical, relay] = stdout.match(/\/ip4\/127\.0\.0\.1\/\S+/g) as string[]

  return { child, url, hybrid, classical, relay, exited }
}

export async function visit (browser: Browser, url: string, options?: BrowserContextOptions): Promise<Visit> {
  const page = await browser.newPage(options)
  const faults: string[] = []

  watch(page, url, faults)
  await page.goto(url)
  await explored(page)

  return { page, faults }
}

/** Adds to `faults` whatever a page from `url` does and should not. */
export function watch (page: Page, url: string, faults: string[]): void {
  page.on('pageerror', err => faults.push(`uncaught ${err.stack}`))
  page.on('request', request => {
    if (!request.url().startsWith(url)) {
      faults.push(`fetched ${request.url()}`)
    }
  })

  // The browser itself reports a WebSocket that fails, which some tests bring about.
  page.on('console', message => {
    if (message.type() === 'error' && !message.text().startsWith('WebSocket connection to')) {
      faults.push(`logged ${message.text()}`)
    }
  })
}

/** Waits for the dial in progress, and reads what the page says of it. */
export async function outcome (page: Page): Promise<Record<string, string>> {
  await page.waitForSelector('#outcome:not([data-tone=idle], [data-tone=busy])')

  return {
    title: await page.innerText('#verdict h3'),
    explanation: await page.innerText('#verdict p'),
    ...await descriptions(page, '#facts')
  }
}

export async function explored (page: Page): Promise<void> {
  await page.waitForSelector('#forms[aria-busy=false]')
}

export async function descriptions (page: Page, selector: string): Promise<Record<string, string>> {
  return page.$$eval(`${selector} dt`, terms => Object.fromEntries(terms.map(term => [term.textContent, String(term.nextElementSibling?.textContent)])))
}
