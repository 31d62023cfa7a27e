import assert from 'node:assert/strict'
import { execFile } from 'node:child_process'
import { fileURLToPath } from 'node:url'
import { promisify } from 'node:util'
import { TLS } from '../fixtures/tls.ts'
import { startKubo } from './kubo.ts'

const BIN = fileURLToPath(new URL('../../src/cli/bin.ts', import.meta.url))

describe('noise-hfs probe', () => {
  it('passes Kubo on its TLS', async () => {
    const kubo = await startKubo()

    try {
      // It rejects unless the exit status is 0.
      const { stdout } = await promisify(execFile)(process.execPath, [BIN, 'probe', '--json', String(kubo.getMultiaddrs()[0])], { timeout: 60_000 })
      const [{ postQuantum, handshake, keyExchange, peerId }] = JSON.parse(stdout)

      assert.deepEqual(
        { postQuantum, handshake, keyExchange, peerId },
        { postQuantum: true, handshake: TLS, keyExchange: 'X25519MLKEM768', peerId: String(kubo.peerId) }
      )
    } finally {
      await kubo.stop()
    }
  })

  it('fails Kubo under --strict, since it admits classical connections', async () => {
    const kubo = await startKubo()

    try {
      const args = [BIN, 'probe', '--json', '--strict', String(kubo.getMultiaddrs()[0])]
      const { code, stdout } = await promisify(execFile)(process.execPath, args, { timeout: 60_000 }).catch(err => err)

      assert.equal(code, 1)
      assert.equal(JSON.parse(stdout)[0].classical, `it doesn't refuse a classical connection on ${TLS}, /noise, as --strict demands`)
    } finally {
      await kubo.stop()
    }
  })
})
