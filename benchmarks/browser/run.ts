import { once } from 'node:events'
import { createServer } from 'node:http'
import path from 'node:path'
import { build } from 'esbuild'
import { launchChromium } from '../../test/browsers/launch-browser.ts'
import { TIME_LIMIT_MS } from '../measure/child.ts'
import { startListenerProcess } from '../measure/listener-process.ts'
import { LOOPBACK } from '../measure/nodes.ts'
import { OURS, STOCK } from '../measure/setups.ts'
import type { PageOptions } from './page.ts'
import type { ListenerProcess } from '../measure/listener-process.ts'
import type { Result } from '../report/result.ts'
import type { AddressInfo } from 'node:net'

// Isolation gives the page a fine clock.
const HEADERS = { 'Cross-Origin-Opener-Policy': 'same-origin', 'Cross-Origin-Embedder-Policy': 'require-corp' }

/** Bundles both packages as an application would, and runs a benchmark in one page. */
export async function runInChromium (name: string, quick: boolean): Promise<Result> {
  const { outputFiles } = await build({ entryPoints: [path.join(import.meta.dirname, 'page.ts')], bundle: true, format: 'esm', platform: 'browser', write: false })
  const options: PageOptions = { name, quick, addresses: {} }
  const listeners: ListenerProcess[] = []
  const browser = await launchChromium()
  const deadline = setTimeout(() => { void browser.close() }, TIME_LIMIT_MS)
  const server = createServer((request, response) => {
    const [type, body] = request.url === '/page.js' ? ['text/javascript', outputFiles[0].text] : ['text/html', '<!doctype html><title>Benchmark</title>']

    response.writeHead(200, { ...HEADERS, 'Content-Type': `${type}; charset=utf-8` }).end(body)
  })

  try {
    for (const setup of name === 'browser' ? [STOCK, OURS] : []) {
      const listener = await startListenerProcess(setup, `${LOOPBACK}/ws`)

      listeners.push(listener)
      options.addresses[setup.name] = listener.address
    }

    await once(server.listen(0, '127.0.0.1'), 'listening')

    const page = await browser.newPage()
    await page.goto(`http://127.0.0.1:${(server.address() as AddressInfo).port}/`)

    const result = await page.evaluate<Omit<Result, 'runtime'>>(`import('/page.js').then(page => page.measure(${JSON.stringify(options)}))`)

    return { ...result, runtime: `Chromium ${browser.version()}` }
  } finally {
    clearTimeout(deadline)
    listeners.forEach(listener => { listener.stop() })
    server.close()
    await browser.close()
  }
}
