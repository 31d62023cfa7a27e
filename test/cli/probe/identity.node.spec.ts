import { existsSync, mkdtempSync, readFileSync, rmSync, statSync, symlinkSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import path from 'node:path'
import { generateKeyPair, privateKeyFromProtobuf, privateKeyToProtobuf } from '@libp2p/crypto/keys'
import { peerIdFromPrivateKey } from '@libp2p/peer-id'
import { plaintext } from '@libp2p/plaintext'
import { tls } from '@libp2p/tls'
import { expect } from 'aegir/chai'
import { noise, noiseHFS, postQuantumPolicy } from '../../../src/index.ts'
import { startNode, stopAll } from '../../fixtures/nodes.ts'
import { classicalTls } from '../../fixtures/tls.ts'
import { expectMistake, run } from '../run.ts'
import { closeServers, closedPort, serve } from './servers.ts'

describe('noise-hfs probe --identity', function () {
  this.timeout(60_000)

  let folder: string
  let file: string
  const idInFile = (): string => peerIdFromPrivateKey(privateKeyFromProtobuf(readFileSync(file))).toString()

  beforeEach(() => {
    folder = mkdtempSync(path.join(tmpdir(), 'probe-'))
    file = path.join(folder, 'probe.key')
  })

  afterEach(async () => {
    rmSync(folder, { recursive: true })
    closeServers()
    await stopAll()
  })

  it('makes a private file once, and shows its peer id on standard error', async () => {
    const args = ['probe', '--json', '--identity', file, await closedPort()]
    const [first, second] = [await run(args), await run(args)]

    expect(first.stderr).to.equal(`The probe's peer id is ${idInFile()}\n`).and.equal(second.stderr)
    expect(JSON.parse(first.stdout)).to.have.length(1)
    expect(statSync(file).mode & 0o777).to.equal(process.platform === 'win32' ? 0o666 : 0o600)
  })

  it('names itself in every connection that a policy refuses', async () => {
    await Promise.all([tls(), classicalTls()].map(async (encrypter, index) => {
      const node = await startNode([noiseHFS(), encrypter, noise(), plaintext()], { services: { policy: postQuantumPolicy({ require: () => true }) } })
      const refused = new Set<string>()

      node.services.policy.addEventListener('refusal', ({ detail }: any) => refused.add(`${detail.peerId} ${detail.protocol}`))

      const { code, stderr } = await run(['probe', '--strict', '--identity', `${file}${index}`, String(node.getMultiaddrs()[0])])

      expect(code).to.equal(0)
      expect([...refused]).to.have.members(['/noise', '/tls/1.0.0', '/plaintext/2.0.0'].map(id => `${stderr.trim().split(' ').pop()} ${id}`))
    }))
  })

  it('is known to a policy that lists it in probes, which counts none of its refusals', async () => {
    await run(['probe', '--identity', file, await closedPort()])

    await Promise.all([tls(), classicalTls()].map(async encrypter => {
      const node = await startNode([noiseHFS(), encrypter, noise()], { services: { policy: postQuantumPolicy({ require: 'always', probes: [idInFile()] }) } })
      const refusals = new Set<string>()

      node.services.policy.addEventListener('refusal', ({ detail }: any) => refusals.add(`${detail.protocol} ${detail.probe}`))

      expect((await run(['probe', '--strict', '--identity', file, String(node.getMultiaddrs()[0])])).code).to.equal(0)
      expect([...refusals]).to.have.members(['/noise true', '/tls/1.0.0 true'])
      expect(node.counts.libp2p_noise_policy_refusals_by_reason_total).to.equal(0)
    }))
  })

  it('is never marked, even by a node without muxers', async () => {
    const node = await startNode([noiseHFS(), tls(), noise()], { streamMuxers: [], services: { policy: postQuantumPolicy({ require: 'known-peers' }) } })
    const { stdout } = await run(['probe', '--strict', '--identity', file, String(node.getMultiaddrs()[0])])

    expect(stdout).to.match(/^CLASSICAL /)
    expect((await node.services.policy.listKnownPeers()).map(String)).to.not.include(idInFile())
  })

  it('refuses a damaged file, and leaves it as it is', async () => {
    const { address, sockets } = await serve()
    const key = Buffer.from(privateKeyToProtobuf(await generateKeyPair('Ed25519')))
    const flipped = (at: number): Buffer => Buffer.from(key.map((byte, index) => index === at ? byte ^ 1 : byte))
    const otherType = Buffer.from(privateKeyToProtobuf(await generateKeyPair('secp256k1')))

    for (const bytes of [Buffer.alloc(0), key.subarray(0, 40), flipped(10), flipped(60), Buffer.from('text\n'), Buffer.alloc(1e6), otherType]) {
      writeFileSync(file, bytes)
      expectMistake(await run(['probe', '--identity', file, address]), 'is damaged')
      expect(readFileSync(file).equals(bytes)).to.equal(true)
    }

    symlinkSync(path.join(folder, 'target'), path.join(folder, 'link'))

    for (const [name, cause] of [[folder, 'is no file'], [path.join(folder, 'link'), 'no such file'], [path.join(folder, 'a/b'), 'no such file'], ['', 'takes the name of a file']]) {
      expectMistake(await run(['probe', `--identity=${name}`, address]), cause)
    }

    expect(existsSync(path.join(folder, 'target'))).to.equal(false)
    expect(sockets).to.have.length(0)
  })
})
