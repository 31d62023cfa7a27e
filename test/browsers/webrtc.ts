// Pages whose WebRTC stays on loopback, with no STUN and no mDNS. The fleet's tests and the benchmarks use them too.
import { networkInterfaces } from 'node:os'
import { bundle } from './bundles.ts'
import { launchFirefox } from './drivers.ts'
import { launchChromium } from './launch-browser.ts'
import { htmlWith, serve } from './server.ts'
import type { BuildOptions } from 'esbuild'

export interface Tab {
  /** Calls a function that the page's script exports. Its arguments and its result are JSON. */
  call(name: string, ...args: unknown[]): Promise<any>
  close(): Promise<void>
}

export interface WebRTCBrowser {
  version: string
  /** Loads the script in a new page. In Chromium, each has storage of its own. */
  open(): Promise<Tab>
  close(): Promise<void>
}

interface Page {
  goto(url: string): Promise<unknown>
  evaluate(expression: string): Promise<unknown>
  close(): Promise<void>
}

export async function chromiumWith (script: BuildOptions): Promise<WebRTCBrowser> {
  const hasNetwork = Object.values(networkInterfaces()).flat().some(each => each?.internal === false && each.family === 'IPv4')

  // Chromium can't be held to one interface, and of several it prefers any to loopback. So where there is another, it
  // gets a single wildcard socket, and page/loopback.ts sees that no address but 127.0.0.1 is signalled.
  const browser = await launchChromium([
    hasNetwork ? '--webrtc-ip-handling-policy=default_public_and_private_interfaces' : '--allow-loopback-in-peer-connection',
    // This replaces Playwright's list, so it names the two others that use multicast.
    '--disable-features=WebRtcHideLocalIpsWithMdns,MediaRouter,DialMediaRouteProvider',
    '--no-proxy-server',
    '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1'
  ])

  // Only a page that may use the microphone is told of the loopback interface.
  return withScript(script, browser, browser.version(), async () => browser.newPage({ permissions: ['microphone'] }))
}

export async function firefoxWith (script: BuildOptions): Promise<WebRTCBrowser> {
  // Firefox opens a socket on each interface, but pairs a loopback candidate only with its own loopback socket.
  const browser = await launchFirefox({
    'media.peerconnection.ice.loopback': true,
    'media.peerconnection.ice.obfuscate_host_addresses': false,
    // Without this permission, Firefox uses only the interface of the default route.
    'permissions.default.microphone': 1
  })

  return withScript(script, browser, (await browser.version()).replace('firefox/', ''), async () => browser.newPage())
}

async function withScript (script: BuildOptions, browser: { close(): Promise<void> }, version: string, newPage: () => Promise<Page>): Promise<WebRTCBrowser> {
  const [loopback, app] = await Promise.all([
    bundle({ entryPoints: ['test/browsers/page/loopback.ts'] }),
    bundle({ ...script, globalName: 'app' })
  ]).catch(async err => {
    await browser.close()
    throw err
  })
  const site = await serve({ files: { '/': htmlWith('/loopback.js', '/app.js'), '/loopback.js': loopback, '/app.js': app } })

  return {
    version,
    async open () {
      const page = await newPage()

      await page.goto(`http://127.0.0.1:${site.port}/`)

      return {
        async call (name, ...args) {
          // Firefox's driver can't pass a DOMException on.
          const { value, error } = JSON.parse(String(await page.evaluate(`
            (async () => app.${name}(...${JSON.stringify(args)}))().then(value => ({ value }), err => ({ error: String(err) })).then(JSON.stringify)`)))

          if (error != null) {
            throw new Error(`${name} failed in the page: ${error}`)
          }

          return value
        },
        close: async () => page.close()
      }
    },
    async close () {
      site.stop()
      await browser.close()
    }
  }
}
