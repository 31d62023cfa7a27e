import { readFileSync } from 'node:fs'
import os from 'node:os'
import type { Result } from './result.ts'

export interface Machine {
  processor: string
  cores: number
  memoryGiB: number
  system: string

  /** Over the minute before the run. Windows has none. */
  loadAverage: number | undefined
  stockVersion: string
  date: string
}

export function inspectMachine (): Machine {
  const stock = new URL('../../node_modules/@libp2p/noise/package.json', import.meta.url)

  return {
    processor: os.cpus()[0]?.model.trim() ?? 'an unknown processor',
    cores: os.availableParallelism(),
    memoryGiB: Math.round(os.totalmem() / 2 ** 30),
    system: `${os.type()} ${os.arch()}`,
    loadAverage: process.platform === 'win32' ? undefined : os.loadavg()[0],
    stockVersion: JSON.parse(readFileSync(stock, 'utf8')).version,
    date: new Date().toISOString().slice(0, 10)
  }
}

export function describeMachine ({ processor, cores, memoryGiB, system, loadAverage, stockVersion, date }: Machine, results: Result[]): string {
  const runtimes = [...new Set(results.map(({ runtime }) => runtime))].join(' and ')
  const load = loadAverage == null ? '' : ` The load average before the run was ${loadAverage.toFixed(1)}${loadAverage < cores ? '' : ', so the machine was busy and the timings are unreliable'}.`

  return `Measured on ${date} with ${runtimes}, on ${processor} (${cores} cores, ${memoryGiB} GiB, ${system}), against \`@libp2p/noise\` ${stockVersion}.${load}`
}
