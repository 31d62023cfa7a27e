/* eslint-disable no-loop-func -- the tests read what a hook has set up */
import { execFile, spawn } from 'node:child_process'
import { fileURLToPath } from 'node:url'
import { expect } from 'aegir/chai'
import { until } from '../fixtures/async.ts'
import type { ChildProcess } from 'node:child_process'

const example = (name: string): string => fileURLToPath(new URL(`../../examples/${name}.ts`, import.meta.url))

async function client (args: string[], input?: string): Promise<{ status: unknown, stdout: string, stderr: string }> {
  return new Promise(resolve => {
    const child = execFile(process.execPath, [example('tcp-client'), ...args], { timeout: 30_000 }, (err, stdout, stderr) => {
      resolve({ status: err == null ? 0 : err.code, stdout, stderr })
    })

    child.stdin?.end(input)
  })
}

describe('the TCP examples', () => {
  let server: ChildProcess
  let output = ''
  const argumentsFor = (pattern: string): string[] => new RegExp(`tcp-client.ts (\\d+) (${pattern}) (\\w+)\\n`).exec(output)?.slice(1) ?? []

  before(async () => {
    server = spawn(process.execPath, [example('tcp-server')], { stdio: ['ignore', 'pipe', 'inherit'] })
    server.stdout?.on('data', chunk => { output += chunk })
    await until(() => argumentsFor('hybridIK').length > 0)
  })

  after(() => server.kill())

  it('refuses a server with another key', async () => {
    const { status, stdout, stderr } = await client(argumentsFor('hybridXX').with(2, '0'.repeat(40)))

    expect([status, stdout]).to.deep.equal([1, ''])
    expect(stderr).to.contain("the peer's static key was refused")
    await until(() => output.includes('Dropped a client'))
  })

  for (const pattern of ['hybridXX', 'hybridIK']) {
    it(`echoes over ${pattern}, on the same port`, async () => {
      const input = 'hello\n'.repeat(30_000)
      const { status, stdout, stderr } = await client(argumentsFor(pattern), input)

      expect(stderr).to.contain(`Connected with Noise_${pattern}_`)
      expect([status, stdout === input]).to.deep.equal([0, true])
      await until(() => output.includes(`Served Noise_${pattern}_`))
    })
  }
})
