// `npm run demo`: starts the peers on loopback, and serves the page that dials them.
import { noise as stockNoise } from '@libp2p/noise'
import { noise, noiseHFS } from 'libp2p-noise-hfs'
import { startCircuitRelay } from './circuit-relay.ts'
import { startListener } from './listener.ts'
import { servePage } from './page-server.ts'
import { startStrippingRelay } from './stripping-relay.ts'

// Ctrl-C arrives twice, from the terminal and from the parent process, so the handlers stay.
const interrupted = new Promise(resolve => {
  process.on('SIGINT', resolve)
  process.on('SIGTERM', resolve)
})

const running: Array<{ stop(): Promise<void> }> = []

try {
  const hybrid = keep(await startListener([noiseHFS(), noise()]))
  const classical = keep(await startListener([stockNoise()]))
  const relay = keep(await startStrippingRelay(hybrid.address))
  const circuit = keep(await startCircuitRelay())
  const page = keep(await servePage({
    hybrid: hybrid.address.toString(),
    classical: classical.address.toString(),
    relay: relay.address.toString(),
    circuit: circuit.address.toString()
  }))

  process.stdout.write(`
  Hybrid listener     ${hybrid.address}
  Classical listener  ${classical.address}
  Stripping relay     ${relay.address}
  Circuit relay       ${circuit.address}

  Open ${page.url} in a browser. Ctrl-C stops the demo.
`)

  await interrupted
} catch (err) {
  process.stderr.write(`The demo could not start: ${(err as Error).message}\n`)
  process.exitCode = 1
} finally {
  await Promise.all(running.map(async part => part.stop()))
}

function keep <T extends typeof running[number]> (part: T): T {
  running.push(part)

  return part
}
