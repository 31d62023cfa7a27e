import assert from 'node:assert/strict'
import { describe, it } from 'node:test'
import { judgeControl, judgeHandshake, judgeNodes, judgePinRefusal, judgeProofs, judgeTls, judgeTlsRefusal } from '../runner/verdict.ts'
import type { Run } from '../runner/pair.ts'

const HANDSHAKE = {
  dialer: ['LOCAL A', 'PEER B', 'RECV hello from B', 'SENT hello from A', 'INTEROP_OK'],
  listener: ['LOCAL B', 'PEER A', 'SENT hello from B', 'RECV hello from A', 'INTEROP_OK']
}
const NODES = {
  dialer: ['LOCAL A', 'PEER B', 'SECURITY /noise', 'MUXER /yamux/1.0.0', 'PING 1ms', 'INTEROP_OK'],
  listener: ['LOCAL B', 'PEER A', 'INTEROP_OK']
}
const X25519 = { name: 'X25519', codePoint: '0x001d', postQuantum: false }
const TLS_NODES = {
  dialer: [...NODES.dialer.map(line => line.replace('/noise', '/tls/1.0.0')), 'KEY_EXCHANGE X25519', 'POST_QUANTUM false'],
  listener: [...NODES.listener, 'TLS_GROUP 0x001d', 'TLS_RETRY false']
}
const PROVING_NODES = {
  dialer: [...NODES.dialer.map(line => line.replace('/noise', '/noise-mlkem768-hfs/0.2.0')), 'LOCAL_FINGERPRINT aa', 'PEER_FINGERPRINT bb'],
  listener: [...NODES.listener, 'LOCAL_FINGERPRINT bb', 'PEER_FINGERPRINT aa']
}

function runOf (lines: typeof HANDSHAKE): Required<Run> {
  return {
    dialer: { argv: [], stdout: lines.dialer.join('\n'), stderr: '' },
    listener: { argv: [], stdout: lines.listener.join('\n'), stderr: '' }
  }
}

for (const [name, good, judge] of [
  ['judgeHandshake', HANDSHAKE, judgeHandshake],
  ['judgeNodes', NODES, (run: Run) => judgeNodes(run, '/noise')],
  ['judgeTls', TLS_NODES, (run: Run) => judgeTls(run, 'dialer', X25519, false)],
  ['judgeProofs', PROVING_NODES, judgeProofs]
] as const) {
  describe(name, () => {
    it('takes lines in any order, with CRLF, among unknown ones', () => {
      const shuffle = (lines: string[]): string[] => ['PEERS 3', '', ...lines].reverse().map(line => `${line}\r`)

      assert.deepEqual(judge(runOf({ dialer: shuffle(good.dialer), listener: shuffle(good.listener) })), [])
    })

    for (const role of ['dialer', 'listener'] as const) {
      it(`needs the ${role} to exit with 0`, () => {
        const run = runOf(good)

        Object.assign(run[role], { failure: 'exited with 1', stderr: 'noise\nERROR the cause\n' })
        assert.deepEqual(judge(run), [`the ${role} exited with 1: the cause`])
      })

      for (const line of good[role]) {
        it(`needs the ${role}'s ${line}`, () => {
          assert.notDeepEqual(judge(runOf({ ...good, [role]: good[role].filter(other => other !== line) })), [])
        })

        if (!/^(PING|INTEROP_OK)/.test(line)) {
          it(`notices a change to the ${role}'s ${line}`, () => {
            assert.notDeepEqual(judge(runOf({ ...good, [role]: good[role].map(other => other === line ? `${line}x` : other) })), [])
          })
        }
      }
    }

    it('refuses two sides with one id', () => {
      const same = (lines: string[]): string[] => lines.map(line => line.replace(/^(LOCAL|PEER) B/, '$1 A'))

      assert.match(judge(runOf({ dialer: same(good.dialer), listener: same(good.listener) })).join(), /same id/)
    })
  })
}

describe('judgeTlsRefusal', () => {
  const ours = ['LOCAL A', 'REFUSED /tls/1.0.0']
  const theirs = ['LOCAL B']

  function judge (role: 'dialer' | 'listener', lines: typeof HANDSHAKE, error = 'refused /tls/1.0.0 with B'): string {
    const run = runOf(lines)

    Object.assign(run.dialer, { failure: 'exited with 1', stderr: `ERROR ${error}` })

    return judgeTlsRefusal(run, role).join()
  }

  it('passes a refusal at either end', () => {
    assert.equal(judge('dialer', { dialer: ours, listener: theirs }), '')
    assert.equal(judge('listener', { dialer: theirs, listener: ours }, 'connection reset'), '')
  })

  it('fails a dial that failed for another reason', () => {
    assert.match(judge('dialer', { dialer: ours, listener: theirs }, 'connection reset'), /it failed, but not with/)
    assert.match(judge('listener', { dialer: theirs, listener: ['LOCAL A'] }), /REFUSED/)
  })

  it('fails if either end got as far as a connection', () => {
    assert.match(judge('listener', { dialer: theirs, listener: [...ours, 'PEER B'] }), /listener's PEER/)
    assert.match(judge('listener', { dialer: [...theirs, 'PEER A'], listener: ours }), /dialer's PEER/)
    assert.match(judge('dialer', { dialer: ours, listener: [...theirs, 'TLS_GROUP 0x001d'] }), /TLS_GROUP/)
  })
})

describe('judgePinRefusal', () => {
  const ours = ['LOCAL A', 'REFUSED /noise-mlkem768-hfs/0.2.0', 'REFUSAL_REASON pin-mismatch']

  function judge (dialer: string[], listener: string[]): string {
    const run = runOf({ dialer, listener })

    run.dialer.failure = 'exited with 1'

    return judgePinRefusal(run, 'dialer').join()
  }

  it('passes only a refusal by the pin, made before message 3', () => {
    assert.equal(judge(ours, ['LOCAL B']), '')
    assert.match(judge(ours.slice(0, 2), ['LOCAL B']), /REFUSAL_REASON/)
    assert.match(judge(ours, ['LOCAL B', 'PEER A']), /listener's PEER/)
  })
})

describe('judgeControl', () => {
  const failed = runOf(HANDSHAKE)

  Object.assign(failed.dialer, { failure: 'exited with 1', stderr: 'ERROR message 2' })

  it('passes a failure for the stated reason', () => {
    assert.deepEqual(judgeControl(failed, /message 2/), [])
  })

  it('fails a failure for another reason', () => {
    assert.match(judgeControl(failed, /message 3/).join(), /it failed, but not with/)
  })

  it('fails a run that passed', () => {
    assert.match(judgeControl(runOf(HANDSHAKE), /./).join(), /must fail/)
  })
})
