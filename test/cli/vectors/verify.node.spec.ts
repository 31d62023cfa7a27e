import { fileURLToPath } from 'node:url'
import { expect } from 'aegir/chai'
import { replayVector } from '../../../src/vectors/replay.ts'
import { flipBit, fromHex, toHex } from '../../fixtures/bytes.ts'
import { generated, run, verify } from '../run.ts'
import type { Run } from '../run.ts'

// X25519 ignores some bits of a private key's first and last bytes.
const flip = (hex: string): string => toHex(flipBit(fromHex(hex), 1))

async function verifyChanged (name: string, change: (vector: any) => unknown): Promise<Run> {
  const vectors = await generated(name)
  change(vectors[0])

  return verify(JSON.stringify({ vectors }))
}

function expectNotPassed ({ code, stdout }: Run, outcome: 'failed' | 'not run', cause: string): void {
  const [report, ...rest] = stdout.split('\n')

  expect(code, stdout).to.equal(1)
  expect(report).to.include(`${outcome.toUpperCase()} standard input, vector 1`).and.include(cause)
  expect(rest).to.deep.equal([`standard input: 0 passed, 1 ${outcome}`, ''])
}

describe('noise-hfs vectors verify', () => {
  for (const name of ['XXhfs+psk3', 'pqKK', 'hybridKKpsk2', 'K', 'XXfallback']) {
    it(`names the message that differs in ${name}`, async () => {
      const [{ messages }] = await generated(name)

      for (const [index, { ciphertext }] of messages.entries()) {
        for (const wrong of [flip(ciphertext), `${ciphertext}00`, ciphertext.slice(0, -2)]) {
          expectNotPassed(await verifyChanged(name, vector => { vector.messages[index].ciphertext = wrong }), 'failed', `: message ${index + 1} (`)
        }
      }
    })

    it(`uses every input of ${name}, and its hash`, async () => {
      const [vector] = await generated(name)

      for (const field of Object.keys(vector).filter(field => /^(init|resp|handshake)_/.test(field))) {
        const wrong = Array.isArray(vector[field]) ? vector[field].map(flip) : flip(vector[field])

        await expect(replayVector({ ...vector, [field]: wrong }), field).to.eventually.be.rejected()
      }
    })
  }

  it('reports the first difference of each vector, and carries on', async () => {
    const vectors = await generated('NN', 'XX', 'IK')
    const right = vectors[1].messages[3].ciphertext
    vectors[1].messages[3].ciphertext = flip(right)
    vectors[1].messages[4].ciphertext = ''

    expect(await verify(JSON.stringify({ vectors: [...vectors, null] }))).to.deep.equal({
      code: 1,
      stdout: [
        `FAILED standard input, vector 2, Noise_XX_25519_ChaChaPoly_SHA256: message 4 (transport, from the responder) differs at offset 1: expected ${flip(right).slice(2, 18)}, computed ${right.slice(2, 18)}`,
        'NOT RUN standard input, vector 4: a vector must be an object, and is null',
        'standard input: 2 passed, 1 failed, 1 not run\n'
      ].join('\n'),
      stderr: 'noise-hfs: 2 of 4 vectors did not pass\n'
    })
  })

  it('fails a message that is written as given but is not accepted', async () => {
    expectNotPassed(await verifyChanged('NNpsk0', vector => { vector.resp_prologue = '' }), 'failed', 'message 1 (handshake, from the initiator) is refused by the responder')
  })

  it('fails an empty handshake hash', async () => {
    expectNotPassed(await verifyChanged('NN', vector => { vector.handshake_hash = '' }), 'failed', 'handshake hash differs')
  })

  it('goes on after a file that it cannot read, and does not succeed', async () => {
    const file = fileURLToPath(new URL('../../../vectors/pqnoise.json', import.meta.url))

    expect(await run(['vectors', 'verify', '-', file])).to.deep.equal({ code: 2, stdout: `${file}: 13 passed\n`, stderr: 'noise-hfs: standard input: the file is empty\n' })
  })

  const unrunnable: Array<[string, object, string]> = [
    ['XX', { messages: [] }, 'at least the 3 of the handshake, and lists 0'],
    ['XX', { messages: [{ payload: '', ciphertext: '' }] }, 'and lists 1'],
    ['XX', { messages: undefined }, 'messages is missing'],
    ['XX', { messages: {} }, 'messages must be a list'],
    ['N', { messages: [{ payload: '' }] }, 'the ciphertext of message 1 is missing'],
    ['N', { messages: [{ payload: '', ciphertext: '', ad: '' }] }, '"ad" is not a known field of message 1'],
    ['N', { messages: [{ payload: '00'.repeat(65535), ciphertext: '' }] }, 'the payload must be at most'],
    ['XX', { handshakeHash: '00' }, '"handshakeHash" is not a known field'],
    ['XX', { fail: true }, '"fail" is not a known field'],
    ['XX', { handshake_hash: null }, 'handshake_hash must be a string, and is null'],
    ['XX', { init_prologue: 1234 }, 'init_prologue must be a string, and is a number'],
    ['XX', { init_prologue: '0x00' }, 'has "x" as character 2'],
    ['XX', { init_prologue: '000' }, 'odd number of hex digits'],
    ['XX', { protocol_name: undefined }, 'protocol_name is missing'],
    ['XX', { protocol_name: 'Noise_XX_P256_ChaChaPoly_SHA256' }, '"P256" is not a known DH function'],
    ['XX', { protocol_name: 'Noise\n\x1b[2J' }, 'Noise\\u{a}\\u{1b}[2J'],
    ['XX', { protocol_name: 'NoisePSK_XX_25519_AESGCM_SHA256', init_psk: '00' }, 'NoisePSK_ is of an older revision of Noise'],
    ['XX', { protocol_name: undefined, name: 'NoisePSK_XX_448_AESGCM_SHA256' }, 'older revision of Noise. Revision 34 has psk modifiers'],
    ['NNpsk0', { resp_psk: '00' }, 'resp_psk is of an older revision of Noise. Revision 34 takes a list'],
    ['NN', { hybrid: 'NewHope', init_hybrid_ephemeral: '00' }, 'init_hybrid_ephemeral is of an older revision'],
    ['XX', { protocol_name: ' Noise_XX_25519_ChaChaPoly_SHA256 ' }, 'protocol_name has white space'],
    ['XX', { protocol_name: '' }, 'protocol_name is empty'],
    ['XX', { hash: 'SHA512' }, 'not what the protocol name says'],
    ['XX', { resp_ephemeral: undefined }, 'resp_ephemeral is missing'],
    ['XX', { init_static: '00' }, 'init_static takes 32 bytes, and has 1'],
    ['hybridXX', { resp_ephemeral: '01'.repeat(32) }, 'resp_ephemeral takes 96 bytes, and has 32'],
    ['XX', { init_remote_static: '09'.repeat(32) }, 'init_remote_static has no use'],
    ['XX', { init_psks: ['00'.repeat(32)] }, 'init_psks has no use'],
    ['NNpsk0', { init_psks: '00'.repeat(32) }, 'init_psks must be a list'],
    ['pqXX', { resp_kem_coins: ['00'.repeat(32)] }, 'resp_kem_coins must list 2, and lists 1'],
    ['XXfallback', { fallback: undefined }, 'needs "fallback": true'],
    ['XXfallback', { fallback: 'true' }, 'fallback must be true or false']
  ]

  for (const [name, change, cause] of unrunnable) {
    it(`does not pass a vector of which it says: ${cause}`, async () => {
      expectNotPassed(await verifyChanged(name, vector => Object.assign(vector, change)), 'not run', cause)
    })
  }

  const runnable: Array<[string, string, object]> = [
    ['no handshake hash', 'XX', { handshake_hash: undefined }],
    ['empty lists', 'XX', { init_psks: [], resp_kem_coins: [] }],
    ["noise-c's fields", 'N', { protocol_name: undefined, name: 'Noise_N_25519_ChaChaPoly_SHA256', pattern: 'N', dh: '25519', resp_ephemeral: '01'.repeat(32) }],
    ['the name of the attempt', 'XXfallback', { protocol_name: 'Noise_IK_25519_ChaChaPoly_SHA256', fallback_pattern: 'XXfallback' }]
  ]

  for (const [what, name, change] of runnable) {
    it(`passes a vector with ${what}`, async () => {
      expect(await verifyChanged(name, vector => Object.assign(vector, change))).to.include({ code: 0, stdout: 'standard input: 1 passed\n' })
    })
  }

  it('replays on the providers that it is given', async () => {
    const [vector] = await generated('NN')

    await expect(replayVector(vector, { providers: [] })).to.eventually.be.rejectedWith('providers must list')
  })
})
