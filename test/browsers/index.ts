// npm run test:browser [-- chromium|firefox|tunnel]
//
// In each browser: an application that dials Node under a strict policy, the round trips of a dial, and then the
// portable specs. Then the tunnel inside WebRTC, between both browsers and Node.
import assert from 'node:assert/strict'
import { readFileSync } from 'node:fs'
import path from 'node:path'
import { setTimeout } from 'node:timers/promises'
import { documented } from '../runtimes/documented.ts'
import { startListener } from '../runtimes/listener.ts'
import { Tally, chosen } from '../runtimes/tally.ts'
import { appFiles, portableSpecs, specFiles } from './bundles.ts'
import { checkChannels } from './channel.ts'
import { INSECURE_HOST, chromium, firefox } from './drivers.ts'
import { checkFlights } from './flights.ts'
import { serve } from './server.ts'
import { checkTunnels } from './tunnel.ts'
import type { Driver } from './drivers.ts'
import type { AppReport, Job } from './page/app.ts'
import type { SpecReport } from './page/specs.ts'

const parts = chosen([
  { id: 'chromium', run: async () => inBrowser('Chromium', chromium) },
  { id: 'firefox', run: async () => inBrowser('Firefox', firefox) },
  { id: 'tunnel', run: async () => checkTunnels(tally) }
])

// A signal alone would skip the exit handlers that end the browsers.
process.once('SIGINT', () => process.exit(130))
process.once('SIGTERM', () => process.exit(143))

const tally = new Tally()
const specs = portableSpecs()
const vectors = publishedVectors()
const [specPages, appPages] = await Promise.all([specFiles(specs), appFiles(vectors)])
const listener = await startListener()
const specSite = await serve({ files: specPages })
const appSite = await serve({ files: appPages, policy: "default-src 'self'", webSocketPort: listener.webSocketPort })

for (const { id, run } of parts) {
  await run().catch(err => tally.thrown(id, err))
}

specSite.stop()
appSite.stop()
await listener.stop()
tally.finish()

// node-datachannel keeps the process alive, after native connections too, and its `cleanup` can crash.
process.exit()

async function inBrowser (name: string, launch: () => Promise<Driver>): Promise<void> {
  const driver = await launch()

  try {
    await checkBrowser(name, driver)
  } finally {
    await driver.close()
  }
}

async function checkBrowser (name: string, driver: Driver): Promise<void> {
  for (const secure of [true, false]) {
    for (const scope of ['page', 'worker'] as const) {
      await tally.check(`${name} ${driver.version}, ${secure ? 'secure' : 'insecure'} ${scope}`, async () => checkApp(name, driver, secure, scope))
    }
  }

  await tally.check(`${name}, channels over a WebSocket`, async () => checkChannels(async url => visit(driver, url, 90)))

  for (const hybridOnly of [true, false]) {
    await tally.check(`${name}, ${hybridOnly ? 'a hybrid-only dial' : 'a fallback'}`, async () => checkFlights(hybridOnly, async job =>
      visit(driver, `http://localhost:${specSite.port}/dial#${encodeURIComponent(JSON.stringify(job))}`, 90)))
  }

  for (const spec of specs) {
    await checkSpec(`${name}, ${spec}`, driver, spec).catch(err => tally.thrown(`${name}, ${spec}`, err))
  }
}

/**
 * Each file has a page of its own, so that one that hangs or fails to load is named, and hides no other.
 */
async function checkSpec (title: string, driver: Driver, spec: string): Promise<void> {
  const start = performance.now()
  const { passed, skipped, failures } = await visit<SpecReport>(driver, `http://localhost:${specSite.port}/#${spec}`, 300)

  assert.ok(passed + skipped.length + failures.length > 0, 'it has no tests')

  if (passed > 0) {
    tally.pass(`${title}: ${passed} tests in ${((performance.now() - start) / 1000).toFixed(1)} s`, passed)
  }

  if (skipped.length > 0) {
    tally.skip(`${title}:\n${skipped.join('\n')}`, skipped.length)
  }

  failures.forEach(failure => tally.fail(`${title}: ${failure}`))
}

async function checkApp (name: string, driver: Driver, secure: boolean, scope: Job['scope']): Promise<string> {
  const host = secure ? 'localhost' : INSECURE_HOST
  const job: Job = { scope, target: listener.behind(host, appSite.port) }

  appSite.takeRequests()
  const { dial, webCrypto, ...seen } = await visit<AppReport>(driver, `http://${host}:${appSite.port}/#${encodeURIComponent(JSON.stringify(job))}`, 90)

  listener.confirm(dial)
  assert.deepEqual({ ...seen, requests: appSite.takeRequests() }, {
    scope,
    isSecureContext: secure,
    hasSubtle: secure,
    replayed: vectors.length,
    violations: [],
    touched: [],
    requests: ['/', '/app.js', ...scope === 'worker' ? ['/app.js'] : [], 'websocket']
  })

  // WebCrypto must be used for just what it has. That differs by release, so the table binds only the one that it names.
  const row = documented(secure ? name : `${name}, insecure context`)
  const isDocumentedRelease = parseInt(row.version) === parseInt(driver.version)

  assert.deepEqual(dial.providers, Object.fromEntries(Object.keys(row.providers).map(primitive => [primitive, webCrypto.includes(primitive) ? 'webcrypto' : 'noble'])))

  if (isDocumentedRelease) {
    assert.deepEqual(dial.providers, row.providers)
  }

  return `hybrid, echoed ${dial.echoed.join(' and ')} bytes, replayed ${vectors.length} vectors, no violation\n${Object.values(dial.providers).join(', ')}`
}

async function visit <Report> (driver: Driver, url: string, seconds: number): Promise<Report> {
  const limit = setTimeout(seconds * 1000, undefined, { ref: false }).then(() => { throw new Error(`no result after ${seconds} s`) })

  return JSON.parse(await Promise.race([driver.visit(url), limit]))
}

function publishedVectors (): unknown[] {
  const folder = process.env.NOISE_VECTORS

  if (folder == null || folder === '') {
    tally.skip('The published XXhfs vectors: NOISE_VECTORS is not set.')

    return []
  }

  const file = path.join(folder, 'xxhfs-mlkem768.json')
  const { vectors } = JSON.parse(readFileSync(file, 'utf8'))

  assert.ok(vectors?.length > 0, `${file} holds no vectors`)

  return vectors
}
