import assert from 'node:assert/strict'
import { spawnSync } from 'node:child_process'
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import path from 'node:path'
import { after, describe, it } from 'node:test'
import { INTEROP } from '../runner/builds.ts'
import { runPair } from '../runner/pair.ts'
import { readPeersFile } from '../runner/peers-file.ts'
import { JS } from '../runner/peers.ts'
import { judgeHandshake } from '../runner/verdict.ts'
import type { Peer } from '../runner/peers.ts'
import type { SpawnSyncReturns } from 'node:child_process'

const folder = mkdtempSync(path.join(tmpdir(), 'interop-'))

after(() => { rmSync(folder, { recursive: true }) })

/** With an empty PATH, as on a machine that has no Rust, Go or Python */
function run (script: string, ...args: string[]): SpawnSyncReturns<string> {
  return spawnSync(process.execPath, [path.join(INTEROP, script), ...args], { encoding: 'utf8', env: { ...process.env, PATH: folder }, timeout: 300_000 })
}

function matrix (...args: string[]): SpawnSyncReturns<string> {
  return run('matrix.ts', '--results', path.join(folder, 'results'), ...args)
}

function peersFile (...peers: unknown[]): string {
  const file = path.join(folder, 'peers.json')

  writeFileSync(file, JSON.stringify({ peers }))

  return file
}

function scripted (source: string): Peer {
  const command = [process.execPath, '--eval', source, '{port}']

  return { name: 'scripted', listen: command, dial: command }
}

describe('harness.ts', () => {
  for (const [args, cause] of [
    [['listen'], /--port/],
    [['listen', '--port', '65536'], /--port/],
    [['answer', '--port', '0'], /listen or dial/],
    [['listen', '--port', '0', '--colour'], /--colour/],
    [['listen', '--port', '0', '--transcript-binding', 'on'], /off, extension or identity/],
    [['listen', '--port', '0', '--simulate-downgrade'], /--simulate-downgrade needs/]
  ] as const) {
    it(`refuses ${args.join(' ')}`, () => {
      const { status, stdout, stderr } = run('harness.ts', ...args)

      assert.equal(status, 1)
      assert.match(stderr, /^ERROR /m)
      assert.match(stderr, cause)
      assert.doesNotMatch(stdout, /READY|INTEROP_OK/)
    })
  }

  it('fails when the peer hangs up', async () => {
    const rude = scripted('net.connect(process.argv[1], "127.0.0.1").end()')

    assert.match(judgeHandshake(await runPair(rude, JS)).join(), /^the listener exited with 1: .*message 1/)
  })
})

describe('runPair', () => {
  it('stops a listener that never becomes ready', async () => {
    assert.deepEqual(judgeHandshake(await runPair(JS, scripted('setTimeout(() => {}, 20000)'), { timeLimitMs: 500 })), ['the listener was stopped after 0.5 s'])
  })

  it('does not dial a listener that is on another port', async () => {
    const { dialer, listener } = await runPair(JS, scripted('console.log("READY 0"); setTimeout(() => {}, 20000)'))

    assert.equal(dialer, undefined)
    assert.match(String(listener.failure), /was ready on "0"/)
  })
})

describe('readPeersFile', () => {
  const good = { name: 'Nim', listen: ['./listener', '{port}'], dial: ['./dialer', '--to=127.0.0.1:{port}'] }

  it('runs the commands beside the file', () => {
    assert.deepEqual(readPeersFile(peersFile(good), []), [{ ...good, cwd: folder }])
  })

  for (const [change, cause] of [
    [{ name: undefined }, /needs a "name"/],
    [{ name: 'Go' }, /"Go" is taken/],
    [{ listen: './listener {port}' }, /list of strings/],
    [{ dial: ['./dialer'] }, /"dial" has no \{port\}/],
    [{ cwd: 'absent' }, /"cwd"/],
    [{ dail: [] }, /has "dail"/]
  ] as const) {
    it(`refuses a peer with ${cause.source}`, () => {
      assert.throws(() => readPeersFile(peersFile({ ...good, ...change }), ['Go']), cause)
    })
  }
})

describe('matrix.ts', () => {
  it('shows a missing toolchain as skipped, and fails on that only with --no-skip', () => {
    const { status, stdout } = matrix('--only', 'nodes')

    assert.equal(status, 0)
    assert.match(stdout, /^- skipped: cargo could not start/m)
    assert.match(stdout, /^0 passed, 0 failed, 26 skipped$/m)
    assert.equal(matrix('--only', 'nodes', '--no-skip').status, 1)
  })

  it('refuses a section that does not exist', () => {
    assert.equal(matrix('--only', 'handshake').status, 2)
  })

  it('runs a user\'s peer, and fails with it', () => {
    const file = peersFile({ name: 'Half', listen: ['./absent', '{port}'], dial: JS.dial })
    const { status, stdout } = matrix('--only', 'handshakes', '--peers', file)

    assert.equal(status, 1)
    assert.match(stdout, /^\| Half +\| 3\/3 +\| 3\/3 +\| skipped +\| skipped +\| 0\/3 FAILED \|$/m)
    assert.match(stdout, /^- FAILED JS, Half: the listener could not start/m)
    assert.equal(readFileSync(path.join(folder, 'results', 'report.md'), 'utf8'), stdout)
  })
})
