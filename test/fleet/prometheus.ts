import assert from 'node:assert/strict'
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { writeFileSync } from 'node:fs'
import path from 'node:path'
import getPort from 'get-port'
import { eventually } from './eventually.ts'

export interface Prometheus {
  /** Gives each series' value, under its instance and any protection or reason. */
  query(promql: string): Promise<Record<string, number>>
  /** Waits until every target has been scraped from now on. */
  scraped(): Promise<void>
  stop(): Promise<void>
}

/** Runs a real Prometheus on loopback. `ports` has each instance's name and the port of its metrics. */
export async function startPrometheus (folder: string, ports: Array<[string, number]>): Promise<Prometheus> {
  const address = `127.0.0.1:${await getPort({ host: '127.0.0.1' })}`
  const targets = ports.map(([instance, port]) => ({ targets: [`127.0.0.1:${port}`], labels: { instance } }))

  // JSON is YAML too.
  writeFileSync(path.join(folder, 'prometheus.yml'), JSON.stringify({
    scrape_configs: [{ job_name: 'fleet', scrape_interval: '500ms', static_configs: targets }]
  }))

  const child = spawn('prometheus', [`--web.listen-address=${address}`, '--log.level=error'], { cwd: folder, stdio: 'inherit' })

  await once(child, 'spawn').catch(cause => {
    throw new Error('This test needs Prometheus on the PATH. .ci/fleet installs it.', { cause })
  })

  async function query (promql: string): Promise<Record<string, number>> {
    const response = await fetch(`http://${address}/api/v1/query?${new URLSearchParams({ query: promql })}`)
    const { error, data }: any = await response.json()

    assert.ifError(error)

    return Object.fromEntries(data.result.map(({ metric, value }: any) => [
      [metric.instance, metric.protection, metric.reason].filter(Boolean).join(' '),
      Number(value[1])
    ]))
  }

  return {
    query,
    async scraped () {
      const count = `count(up == 1 and timestamp(up) > ${Date.now() / 1000})`

      await eventually(async () => { assert.deepEqual(await query(count), { '': ports.length }) })
    },
    async stop () {
      if (child.kill()) {
        await once(child, 'exit')
      }
    }
  }
}
