// The script of a process that runs the benchmark `tunnel` in Chromium. Its nodes run until it ends.
import { chromiumWith } from '../../test/browsers/webrtc.ts'
import { answerParent } from '../measure/child.ts'
import { startDirectRoute, startRelay, withDelays } from '../measure/tunnel-routes.ts'
import type { Result } from '../report/result.ts'

// A signal alone would skip the exit handler that ends the browser.
process.once('SIGTERM', () => process.exit(143))

const { quick }: { quick: boolean } = JSON.parse(process.argv[2])
const browser = await chromiumWith({ entryPoints: ['benchmarks/browser/tunnel-page.ts'] })
const [listener, dialer] = [await browser.open(), await browser.open()]
const toPage = { name: '/webrtc to a page', addresses: await listener.call('listen', await startRelay()) }
const toNode = await withDelays(await startDirectRoute('/webrtc-direct to Node'), quick)
const findings = await dialer.call('measure', toPage, toNode, quick)

await browser.close()
answerParent<Result>({ benchmark: 'tunnel', setting: 'browser', runtime: `Chromium ${browser.version}`, ...findings })
