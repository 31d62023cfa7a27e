import { execFile } from 'node:child_process'
import { promisify } from 'node:util'
import { pureJsCrypto } from '@libp2p/noise'
import { ml_kem768 as mlKem768 } from '@noble/post-quantum/ml-kem.js'
import { expect } from 'aegir/chai'
import { loadCipher, loadKem } from '../../../src/crypto/index.ts'
import { fromClassicalCrypto } from '../../../src/crypto/providers/classical.ts'
import { noiseHFS } from '../../../src/index.ts'
import { ForeignBuffer, expectOwn } from '../../crypto/byte-forms.ts'
import { providerSuite } from '../../crypto/provider-suite.ts'
import { readAll } from '../../fixtures/async.ts'
import { patterned } from '../../fixtures/bytes.ts'
import { connect, createPeer } from '../../fixtures/peers.ts'

const { chaCha20Poly1305Decrypt: open } = pureJsCrypto

providerSuite('the adapter for ICryptoInterface', { cipher: fromClassicalCrypto(pureJsCrypto).cipher })

describe('the crypto option', () => {
  it('hands on no plaintext that its cipher put in Node\'s pool', async () => {
    const cipher = await loadCipher('ChaChaPoly')

    for (const crypto of [
      { cipher: { ...cipher, decrypt: (...args: [any, any, any, any]) => Buffer.from(cipher.decrypt(...args) as Uint8Array) } },
      { ...pureJsCrypto, chaCha20Poly1305Decrypt: (...args: [any, any, any, any]) => Buffer.from(open(...args).subarray()) }
    ]) {
      const { outbound, inbound } = await connect(await createPeer(noiseHFS()), await createPeer(noiseHFS({ crypto })))
      const chunks = inbound.connection[Symbol.asyncIterator]()

      for (const length of [32, 3500]) {
        outbound.connection.send(patterned(length))
        const chunk = (await chunks.next()).value.subarray()

        expect(chunk).to.equalBytes(patterned(length))
        expectOwn(chunk)
      }
    }
  })

  it('blames an ICryptoInterface that throws for a sound message, and not the peer', async () => {
    let broken = false
    const crypto = { ...pureJsCrypto, chaCha20Poly1305Decrypt: (...args: [any, any, any, any]) => broken ? JSON.parse('{') : open(...args) }
    const { outbound, inbound } = await connect(await createPeer(noiseHFS()), await createPeer(noiseHFS({ crypto })))

    broken = true
    outbound.connection.send(patterned(10))

    expect((await readAll(inbound.connection)).error).to.have.property('name', 'ProviderError')
  })

  it('cross-checks a KEM once for all nodes, even if its results are of another realm', async () => {
    const builtIn = await loadKem('MLKEM768')
    let calls = 0

    const kem = {
      ...builtIn,
      encapsulate (publicKey: Uint8Array) {
        const { cipherText, sharedSecret } = mlKem768.encapsulate(publicKey)
        calls++

        return { ciphertext: new ForeignBuffer(cipherText), sharedSecret: new ForeignBuffer(sharedSecret) }
      }
    }

    for (let i = 0; i < 2; i++) {
      await connect(await createPeer(noiseHFS()), await createPeer(noiseHFS({ crypto: { kem } })))
    }

    expect(calls).to.equal(3)
  })

  it('says what to do without noble where no other ML-KEM exists, and then starts with a KEM of one\'s own', async () => {
    const url = (file: string): string => JSON.stringify(new URL(file, import.meta.url).href)
    const { stdout } = await promisify(execFile)(process.execPath, ['--input-type=module', '--eval', `
      import crypto from 'node:crypto'
      import { loadKem } from ${url('../../../src/crypto/index.ts')}
      import { noiseHFS } from ${url('../../../src/index.ts')}
      import { connect, createPeer } from ${url('../../fixtures/peers.ts')}

      delete crypto.encapsulate

      const providers = ['sodium-native', 'node:crypto']
      const dial = async crypto => connect(await createPeer(noiseHFS({ crypto })), await createPeer(noiseHFS()))

      await dial({ providers }).catch(err => console.log(err.message))
      await dial({ providers, kem: await loadKem('MLKEM768', { providers: ['noble'] }) })
    `])

    expect(stdout).to.match(/node:crypto: it has no ML-KEM, which came in Node 24\.7\)\. Allow noble, or .*libp2p-noise-hfs-native/)
  })
})
