import { execFile } from 'node:child_process'
import { promisify } from 'node:util'
import { pureJsCrypto, noise as stockNoise } from '@libp2p/noise'
import { tls } from '@libp2p/tls'
import { expect } from 'aegir/chai'
import { createLibp2p } from 'libp2p'
import { noise, noiseHFS, postQuantumPolicy } from '../../../src/index.ts'
import { failureOf } from '../../fixtures/async.ts'
import { attempt, createPeer } from '../../fixtures/peers.ts'
import { withGroups } from '../../fixtures/tls.ts'
import { capturingWarnings } from '../../fixtures/warnings.ts'
import { lastingStore } from '../policy/marks.ts'

/** Starts a node twice, and returns its policy's list of warnings. */
async function run (connectionEncrypters: any[], policy?: any): Promise<string[] | undefined> {
  const node = await createLibp2p<any>({ connectionEncrypters, datastore: lastingStore(), services: policy == null ? {} : { policy: postQuantumPolicy(policy) } })

  await node.stop()
  await node.start()
  await node.stop()

  return (await node.services.policy?.report())?.warnings
}

describe('a mistake in the set-up', () => {
  const warnings = capturingWarnings()
  const known = { require: 'known-peers' }
  const always = { require: 'always' }
  const keepOrder = true
  const unknown = (): any => ({ protocol: '/unknown', secureInbound () {}, secureOutbound () {} })

  it('reaches stderr without DEBUG', async () => {
    const program = `import { createLibp2p } from 'libp2p'
      import { noise, noiseHFS } from '${new URL('../../../src/index.ts', import.meta.url)}'
      await (await createLibp2p({ connectionEncrypters: [noise(), noiseHFS({ keepOrder: true })] })).stop()`
    const { stdout, stderr } = await promisify(execFile)(process.execPath, ['--no-warnings', '--input-type=module', '-e', program], { env: {} })

    expect(stdout).to.equal('')
    expect(stderr).to.match(/^libp2p-noise-hfs: \/noise is listed before .* first\n$/)
  })

  for (const [name, encrypters, policy, warning] of [
    ['the usual list', [noiseHFS(), noise()]],
    ['TLS kept', [noiseHFS(), tls(), noise()]],
    ['TLS behind', [noiseHFS(), noise(), tls()], { ...always, dryRun: true }],
    ['a merged list', [stockNoise(), tls(), noiseHFS(), noise()]],
    ['a policy, and TLS as the only post-quantum encrypter', [noise(), tls()], known],
    ['nothing that could be stripped', [noise({ protocol: '/mine' }), stockNoise()]],
    ['keepOrder, and the best order', [noiseHFS({ keepOrder }), tls(), noise()]],
    ['a stock fallback that the policy refuses', [noiseHFS(), stockNoise()], always],
    ['an unknown encrypter, declared post-quantum', [unknown, noiseHFS({ keepOrder })], { ...known, postQuantumProtocols: ['/unknown'] }],
    ['a binding that only warns', [noiseHFS(), noise({ transcriptBinding: { mode: 'warn' } })]],
    ['a stock fallback', [noiseHFS(), tls(), stockNoise()], undefined, /onto \/noise unnoticed.*take noise\(\) from this package/],
    ['a stock fallback and a dry run', [noiseHFS(), stockNoise()], { ...always, dryRun: true }, /onto \/noise unnoticed/],
    ['a stock fallback, and a policy that admits strangers', [noiseHFS(), stockNoise()], known, /onto \/noise unnoticed/],
    ['a stock fallback, and a rule that may admit anyone', [noiseHFS(), stockNoise()], { require: () => false }, /onto \/noise unnoticed/],
    ['a fallback with its binding off', [noiseHFS(), noise({ transcriptBinding: { mode: 'off' } })], undefined, /onto \/noise unnoticed.*turn transcriptBinding on/],
    ['an unknown fallback', [noiseHFS(), noise(), unknown], undefined, /onto \/unknown unnoticed/],
    ['both faults', [stockNoise(), noiseHFS({ keepOrder })], undefined, /listed before.*unnoticed/],
    ['the classical package\'s options', [noiseHFS({ crypto: pureJsCrypto, extensions: { streamMuxers: [] } as any }), noise()]],
    ['TLS kept ahead, with a policy', [tls(), noiseHFS(), noise({ keepOrder })], always, /\/tls\/1.0.0 is listed before/],
    ['/noise kept ahead of TLS', [noiseHFS({ keepOrder }), noise(), tls()], undefined, /\/noise is listed before \/tls/],
    ['our own classical id kept ahead of two hybrids', [noise({ protocol: '/mine', keepOrder }), noiseHFS(), noiseHFS({ protocol: '/other' })], undefined, /\/mine is listed before/],
    ['a merged list that is kept', [noise(), tls(), noiseHFS({ keepOrder }), noise()], known, /\/noise and \/tls\/1.0.0 are listed before \/noise-mlkem/],
    ['a policy without the hybrid', [noise()], known, /no post-quantum encrypter/],
    ['an unknown option on both encrypters', [noiseHFS({ label: 1 } as any), noise({ label: 1 } as any)], undefined, /label is unknown in the options of noiseHFS/],
    ['another object\'s synonym', [noiseHFS({ peerId: 1 } as any)], undefined, /peerId is unknown/],
    ['a name that only starts like the policy\'s require', [noiseHFS({ requireAuth: true } as any)], undefined, /requireAuth is unknown/],
    ['a longer name beside the real option', [noiseHFS({ prologueBytes: Uint8Array.of(1), prologueHex: '01' } as any)], undefined, /prologueHex is unknown/],
    ['an unknown option of the binding', [noiseHFS({ transcriptBinding: { note: 1 } as any })], undefined, /note is unknown/],
    ['an unknown option of crypto', [noiseHFS({ crypto: { note: 1 } as any })], undefined, /note is unknown in an encrypter's crypto/],
    ['an unknown option of the policy', [noiseHFS()], { ...known, owner: 'me' }, /owner is unknown in the options of postQuantumPolicy/]
  ] as any[]) {
    it(`${name}: ${warning == null ? 'prints nothing' : 'warns once'}`, async () => {
      const reported = await run(encrypters, policy)

      expect(warnings).to.have.lengthOf(warning == null ? 0 : 1).and.to.match(warning ?? /^$/)
      expect(reported?.map(message => `libp2p-noise-hfs: ${message}`) ?? warnings).to.deep.equal(warnings)
    })
  }

  it('counts TLS as a classical fallback where this runtime offers no hybrid group, and doesn\'t say to remove it', async () => {
    await withGroups('X25519', async () => {
      await run([noiseHFS(), tls(), noise()], always)
      await run([noiseHFS(), tls(), noise()], { ...known, postQuantumProtocols: ['/tls/1.0.0'] })
      await run([noise(), tls()], known)
    })

    expect(warnings).to.have.lengthOf(2)
    expect(warnings[0]).to.match(/onto \/tls\/1.0.0 unnoticed.*let TLS offer X25519MLKEM768/).and.not.to.include('remove')
    expect(warnings[1]).to.include('no post-quantum encrypter')
  })

  it('goes to onWarning instead, wherever on the node that is given', async () => {
    const taken: string[] = []
    const onWarning = (message: string): number => taken.push(message)

    await run([noise({ label: 1, keepOrder } as any), noiseHFS({ onWarning })])
    await run([noise({ label: 1, keepOrder } as any), noiseHFS()], { ...known, onWarning })
    await run([noise({ label: 1, keepOrder, onWarning } as any), noiseHFS({ onWarning })])

    expect([taken.length, warnings]).to.deep.equal([6, []])
  })

  it('is refused where it would leave a check out', async () => {
    for (const [encrypter, policy, message] of [
      [noiseHFS({ prologue: Uint8Array.of(1) } as any), undefined, /prologue would be ignored .*: write prologueBytes/],
      [noise({ transcriptbinding: { mode: 'require' } } as any), undefined, /write transcriptBinding/],
      [noise({ transcriptBinding: { Mode: 'require' } } as any), undefined, /write mode/],
      [noise({ mode: 'require' } as any), undefined, /mode belongs in an encrypter's transcriptBinding/],
      [noiseHFS({ require: 'always' } as any), undefined, /require belongs in the options of postQuantumPolicy/],
      [noiseHFS({ required: true } as any), undefined, /require belongs in the options of postQuantumPolicy/],
      [noiseHFS({ requirePostQuantum: true } as any), undefined, /require belongs in the options of postQuantumPolicy/],
      [noise({ transcriptBindingMode: 'require' } as any), undefined, /write transcriptBinding/],
      [noiseHFS({ prologueString: 'ours' } as any), undefined, /write prologueBytes/],
      [noiseHFS({ PSK: new Uint8Array(32) } as any), undefined, /psks belongs/],
      [noiseHFS('always' as any), undefined, /write an object/],
      [noiseHFS(Promise.resolve({ prologueBytes: Uint8Array.of(1) }) as any), undefined, /write an object/],
      [noiseHFS({ psk: new Uint8Array(32) } as any), undefined, /psks belongs/],
      [noiseHFS({ staticKey: new Uint8Array(32) } as any), undefined, /write staticNoiseKey/],
      [noiseHFS({ providers: ['noble'] } as any), undefined, /providers belongs in an encrypter's crypto/],
      [noiseHFS({ crypto: { provider: ['noble'] } } as any), undefined, /write providers/],
      [noiseHFS({ extensions: { webtransportCertHashes: [] } } as any), undefined, /write webtransportCerthashes/],
      [noiseHFS({ pipelining: 'false' } as any), undefined, /pipelining must be true or false/],
      [noiseHFS({ keepOrder: 'false' } as any), undefined, /keepOrder must be true or false/],
      [noiseHFS({ onWarning: 'stderr' } as any), undefined, /onWarning must be a function/],
      [noiseHFS(), { requires: 'always' }, /write require$/],
      [noiseHFS(), { ...known, dry_run: true }, /write dryRun/],
      [noiseHFS(), { ...known, dryRun: 'false' }, /dryRun must be true or false/],
      [noiseHFS(), { ...known, transcriptBinding: {} }, /transcriptBinding belongs in the options of noiseHFS/],
      [noiseHFS, undefined, /the factory noiseHFS was not called/],
      [noise, undefined, /the factory noise was not called/]
    ] as any[]) {
      expect(await failureOf(run([encrypter], policy))).to.include({ name: 'InvalidConfigError' }).and.have.property('message').that.matches(message)
    }

    expect((await failureOf(createLibp2p({ services: { policy: postQuantumPolicy as any } }))).message).to.include('the factory postQuantumPolicy was not called')
  })

  it('is refused in a direct call that misspells the expected peer, or asks for a check that won\'t run', async () => {
    const [dialer, listener] = [await createPeer(noiseHFS()), await createPeer(noiseHFS())]

    for (const [key, advice] of [['remotePeerId', /write remotePeer$/], ['peerId', /write remotePeer$/], ['require', /require belongs/], ['prologueBytes', /prologueBytes belongs/]] as const) {
      const { outbound, raw } = attempt(dialer, listener, { outbound: { [key]: dialer.peerId, priority: 1, mode: 'mine' } as any })

      expect((await failureOf(outbound)).message).to.match(advice)
      expect(raw[0].status).to.equal('aborted')
    }
  })
})
