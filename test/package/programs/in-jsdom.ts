// Runs in Vitest with jsdom, where Node's Buffer is no instance of the global Uint8Array.
import assert from 'node:assert/strict'
import { describeProviders } from 'libp2p-noise-hfs/crypto'
import { HandshakeState, generateStaticKey, suiteFromName } from 'libp2p-noise-hfs/noise'
import type { ProviderName } from 'libp2p-noise-hfs/crypto'

declare function test (title: string, run: () => unknown): void

const NAMES = ['Noise_XXhfs+psk3_25519+MLKEM768_ChaChaPoly_SHA256', 'Noise_XXpsk3_448_AESGCM_BLAKE2b']
const PROVIDERS: Array<ProviderName[] | undefined> = [undefined, ['noble'], ['webcrypto', 'noble'], ['node:crypto', 'noble']]

test('a Buffer is of another realm, and there is no addon', async () => {
  assert.equal(Buffer.alloc(1) instanceof Uint8Array, false)
  assert.notEqual((await describeProviders()).X25519, 'sodium-native')
})

for (const [name, providers] of NAMES.flatMap(name => PROVIDERS.map(providers => [name, providers] as const))) {
  test(`${name} takes Buffers on ${providers ?? 'the default providers'}`, async () => {
    const suite = await suiteFromName(name, { providers })
    const sides = await Promise.all((['initiator', 'responder'] as const).map(async role =>
      new HandshakeState(suite, { role, staticKeyPair: await generateStaticKey(suite), prologue: Buffer.from('p'), psks: [Buffer.alloc(32, 1)] })))

    for (let i = 0; i < 3; i++) {
      await sides[(i + 1) % 2].readMessage(Buffer.from(await sides[i % 2].writeMessage(Buffer.from('payload'))))
    }

    const [sender, receiver] = sides.map(side => side.split())

    for (const length of [0, 32, 20_000]) {
      const [plaintext, ad] = [Buffer.alloc(length, 'text'), Buffer.from('ad')]
      const ciphertext = sender.encrypt(plaintext, { ad, out: Buffer.alloc(length + 16) })

      assert.ok(plaintext.equals(receiver.decrypt(Buffer.from(ciphertext), { ad })))
    }

    assert.throws(() => receiver.decrypt(Buffer.alloc(20)), { name: 'DecryptionError' })
  })
}
