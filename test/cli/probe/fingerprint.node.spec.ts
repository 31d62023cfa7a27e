import { expect } from 'aegir/chai'
import { fingerprintOf, mlDsaIdentity } from '../../../src/identity/index.ts'
import { noise, noiseHFS, postQuantumPolicy } from '../../../src/index.ts'
import { startNode, stopAll } from '../../fixtures/nodes.ts'
import { replayingIdentity } from '../../identity/provers.ts'
import { run } from '../run.ts'
import { probe } from './servers.ts'

const startProver = async (init: any, identity = mlDsaIdentity()): Promise<any> =>
  startNode([noiseHFS({ identity }), noise()], { services: { policy: postQuantumPolicy(init) } })

describe('noise-hfs probe, of a peer with an ML-DSA key', () => {
  afterEach(stopAll)

  it('shows its fingerprint, and leaves no pin', async () => {
    const node = await startProver({ require: 'known-peers' })
    const [address, fingerprint] = [String(node.getMultiaddrs()[0]), await fingerprintOf(node)]

    expect((await probe(address))[0]).to.include({ postQuantum: true, fingerprint })
    expect((await run(['probe', address])).stdout).to.include(`\n  fingerprint ${fingerprint} (ML-DSA-65)\n`)
    expect(await node.services.policy.listKnownPeers()).to.deep.equal([])
  })

  it('shows it although the peer admits only pinned peers, but not for another peer than the address names', async () => {
    const [node, other] = [await startProver({ require: 'pinned', pins: {} }), await startNode([noiseHFS()])]
    const [address] = node.getMultiaddrs()
    const [own, others] = await probe(String(address), `${address.decapsulateCode(421)}/p2p/${other.peerId}`)

    expect(own).to.include({ postQuantum: false, fingerprint: await fingerprintOf(node) })
    expect(own.error).to.include('refused that or the probe\'s identity')
    expect(others.fingerprint).to.equal(null)
  })

  it('does not say that a peer which admits only pinned peers accepts /noise', async () => {
    const node = await startProver({ require: 'pinned', pins: {} })
    const { stdout } = await run(['probe', String(node.getMultiaddrs()[0])])

    expect(stdout).to.include('\n  refuses     /noise-mlkem768-hfs/0.2.0\n  not tried   /noise\n').and.not.include('accepts')
  })

  it('fails a peer whose proof is wrong', async () => {
    const [result] = await probe(String((await startProver({ require: 'always' }, replayingIdentity())).getMultiaddrs()[0]))

    expect(result).to.include({ postQuantum: false, fingerprint: null })
    expect(result.error).to.include('is not a signature on this handshake')
  })
})
