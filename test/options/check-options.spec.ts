import { expect } from 'aegir/chai'
import { accept, connect } from '../../src/channel/index.ts'
import { describeProviders, loadCipher, loadDh, loadEd25519, loadHash, loadKem } from '../../src/crypto/index.ts'
import { HandshakeState, createSuite, suiteFromName } from '../../src/noise.ts'
import { failureOf } from '../fixtures/async.ts'
import { capturingWarnings } from '../fixtures/warnings.ts'

const NN = 'Noise_NN_25519_ChaChaPoly_SHA256'

async function transport (): Promise<any> {
  const suite = await suiteFromName(NN)
  const [alice, bob] = [new HandshakeState(suite, { role: 'initiator' }), new HandshakeState(suite, { role: 'responder' })]

  await bob.readMessage(await alice.writeMessage())
  await alice.readMessage(await bob.writeMessage())

  return alice.split()
}

describe('unknown options', () => {
  const warnings = capturingWarnings()
  const handshake = async (extra: object): Promise<unknown> => new HandshakeState(await suiteFromName(NN), { role: 'initiator', ...extra })
  const channel = async (extra: object, entry = {}, open = connect): Promise<unknown> => open(new TransformStream(), { protocols: [{ suite: await suiteFromName(NN), ...entry }], ...extra })

  it('refuses a near miss, and names the right option', async () => {
    for (const [call, right] of [
      [() => handshake({ prologueBytes: new Uint8Array(1) }), 'prologue'],
      [() => handshake({ prolouge: new Uint8Array(1) }), 'prologue'],
      [() => handshake({ psk: new Uint8Array(32) }), 'psks'],
      [() => handshake({ remote_static_key: new Uint8Array(32) }), 'remoteStaticKey'],
      [() => handshake({ psks: undefined, preSharedKey: new Uint8Array(32) }), 'psks'],
      [() => handshake({ remoteKey: new Uint8Array(32) }), 'remoteStaticKey'],
      [async () => (await transport()).encrypt(new Uint8Array(1), { aad: new Uint8Array(1) }), 'ad'],
      [async () => (await transport()).decrypt(new Uint8Array(17), { Nonce: 1n }), 'nonce'],
      [async () => (await transport()).encrypt(new Uint8Array(1), new Uint8Array(1)), 'an object'],
      [() => suiteFromName(NN, new Map([['providers', ['noble']]]) as any), 'an object'],
      [async () => createSuite({ ...await suiteFromName(NN), KEM: {} } as any), 'kem'],
      [() => suiteFromName(NN, { provider: ['noble'] } as any), 'providers'],
      ...([[loadDh, '25519'], [loadKem, 'MLKEM768'], [loadCipher, 'ChaChaPoly'], [loadHash, 'SHA256']] as const).map(([load, name]) => [() => load(name, { provider: 'noble' } as any), 'providers']),
      [() => loadEd25519({ Providers: ['noble'] } as any), 'providers'],
      [() => describeProviders({ provders: ['noble'] } as any), 'providers'],
      [() => channel({ prolog: new Uint8Array(1) }), 'prologue'],
      [() => channel({}, { verifyKey: () => false }, accept), 'verifyRemoteKey']
    ] as Array<[() => unknown, string]>) {
      expect(String(await failureOf(call))).to.match(new RegExp(`^InvalidConfigError: .*would be ignored .*: write ${right}$`))
    }
  })

  it('refuses an option of another API, and says where it belongs', async () => {
    expect(String(await failureOf(handshake({ verifyRemoteKey: () => false })))).to.include('verifyRemoteKey belongs in an entry of a channel\'s protocols')
    expect(String(await failureOf(channel({ verifyKey: () => false })))).to.include('verifyRemoteKey belongs in an entry')
    expect(String(await failureOf(channel({ psk: new Uint8Array(32) })))).to.include('psks belongs in an entry of a channel\'s protocols')
  })

  it('warns once of any other key, as text, and carries on', async () => {
    const state = await transport()

    for (let i = 0; i < 3; i++) {
      await handshake({ 'label\x1b[2J': 'mine' })
      expect(state.encrypt(new Uint8Array(1), { id: i })).to.have.lengthOf(17)
    }

    expect(warnings).to.deep.equal([
      'libp2p-noise-hfs: label?[2J is unknown in the options of a HandshakeState, and is ignored',
      'libp2p-noise-hfs: id is unknown in the options of encrypt() or decrypt(), and is ignored'
    ])
  })

  it('only warns of a program\'s own key that starts like an option, and of one that only the libp2p layer has', async () => {
    await handshake({ prologue: Uint8Array.of(1), prologueHex: '01', requireAuth: true, require: 'always' })

    expect(warnings.map(warning => warning.split(' ')[1])).to.deep.equal(['prologueHex', 'requireAuth', 'require'])
  })

  it('says nothing of a key without a value, or of a suite that is spread into another', async () => {
    await suiteFromName(NN, '' as any)
    await handshake({ psk: undefined, suite: await suiteFromName(NN) })
    createSuite({ ...await suiteFromName(NN), hash: await loadHash('SHA512') })

    expect(warnings).to.be.empty()
  })
})
