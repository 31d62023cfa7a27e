import { spawnSync } from 'node:child_process'
import { mkdtempSync, readFileSync, readdirSync, rmSync, statSync, symlinkSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import path from 'node:path'
import { expect } from 'aegir/chai'
import { fingerprint, importStaticKey, listPatterns, suiteFromName } from '../../src/noise.ts'
import { fullName } from '../../src/vectors/protocol.ts'
import { expectMistake, output, run } from './run.ts'

const posix = process.platform === 'win32' ? it.skip : it

describe('noise-hfs keygen', () => {
  let folder: string
  let file: string

  beforeEach(() => {
    folder = mkdtempSync(path.join(tmpdir(), 'keygen-'))
    file = path.join(folder, 'key.json')
  })

  afterEach(() => { rmSync(folder, { recursive: true }) })

  const ofEachFamily = Object.values(listPatterns()).map(names => names.find(name => name.includes('XX')) as string)

  ofEachFamily.concat('Noise_IK_448_AESGCM_SHA512', 'Noise_pqKK_MLKEM1024_ChaChaPoly_BLAKE2b').forEach(name => {
    it(`writes a key for ${name} that opens, and prints only its public key`, async () => {
      const printed = await output('keygen', name, '--out', file)
      const suite = await suiteFromName(fullName(name))
      const { publicKey } = await importStaticKey(suite, readFileSync(file, 'utf8'))

      expect(printed).to.equal(`${Buffer.from(publicKey).toString('hex')}\n`)
      expect(await output('pubkey', file)).to.equal(printed)

      writeFileSync(`${file}.pub`, printed)
      writeFileSync(`${file}.utf16`, `\ufeff${printed.toUpperCase()}`, 'utf16le')

      for (const given of [file, `${file}.pub`, `${file}.utf16`]) {
        expect(await output('fingerprint', given)).to.equal(`${fingerprint(suite.keyAlgorithm.name, publicKey)}\n`)
      }
    })
  })

  posix('lets only the owner read it, whatever the umask', async () => {
    const umask = process.umask(0)

    await output('keygen', 'XX', '--out', file).finally(() => process.umask(umask))
    expect(statSync(file).mode & 0o777).to.equal(0o600)
  })

  it('prints the old public key and fails when it is run again, so that a redirection loses nothing', async () => {
    const printed = await output('keygen', 'hybridIK', '--out', file)
    const key = readFileSync(file, 'utf8')

    for (const name of ['hybridIK', 'XX']) {
      const { code, stdout, stderr } = await run(['keygen', name, '--out', file])

      expect([code, stdout, readFileSync(file, 'utf8')]).to.deep.equal([2, printed, key])
      expect(stderr).to.contain('it already exists').and.contain('25519+MLKEM768 key in the file')
    }
  })

  it('prints nothing of a file that is no sound key', async () => {
    await output('keygen', 'XX', '--out', file)
    const key = JSON.parse(readFileSync(file, 'utf8'))

    for (const command of ['pubkey', 'fingerprint']) {
      for (const [text, cause] of [
        [JSON.stringify({ ...key, publicKey: '00'.repeat(32) }), 'damaged'],
        [JSON.stringify({ ...key, algorithm: 'Own' }), 'not a built-in algorithm'],
        [JSON.stringify(key).slice(0, -1), 'not valid JSON'],
        ['', 'is empty'],
        ['abcd', command === 'pubkey' ? 'not valid JSON' : 'public key of 2 bytes']
      ]) {
        writeFileSync(file, text)
        const result = await run([command, file])

        expectMistake(result, cause)
        expect(result.stderr).to.not.contain(key.secretKey.slice(0, 8))
      }

      expectMistake(await run([command, folder]), 'regular file')
      expectMistake(await run([command, `${file}.missing`]), 'no such file')
    }
  })

  it('leaves an existing file alone', async () => {
    writeFileSync(file, 'precious')

    expectMistake(await run(['keygen', 'XX', '--out', file]), 'it already exists')
    expect(readFileSync(file, 'utf8')).to.equal('precious')
  })

  posix('does not write through a link', async () => {
    symlinkSync(path.join(folder, 'elsewhere'), file)

    expectMistake(await run(['keygen', 'XX', '--out', file]), 'it already exists')
    expect(readdirSync(folder)).to.deep.equal(['key.json'])
  })

  posix('leaves no part of a file that it could not finish', () => {
    const bin = path.join(import.meta.dirname, '../../src/cli/bin.ts')
    const env = { ...process.env, NODE_COMPILE_CACHE: undefined, NODE_NO_WARNINGS: '1' }
    const { status, stdout, stderr } = spawnSync('sh', ['-c', 'ulimit -f 1; exec "$@"', 'sh', process.execPath, bin, 'keygen', 'pqXX', '--out', file], { encoding: 'utf8', env })

    expectMistake({ code: status as number, stdout, stderr }, 'file too large')
    expect(readdirSync(folder)).to.deep.equal([])
  })

  it('writes nothing after a mistake', async () => {
    expectMistake(await run(['keygen', 'XX']), 'needs --out FILE')
    expectMistake(await run(['keygen', 'XX', '--out', '-']), 'never prints a secret key')
    expectMistake(await run(['keygen', 'XX', '--out', '--json']), '--out needs a value')
    expectMistake(await run(['keygen', 'YY', '--out', file]), 'not a known pattern')
    expectMistake(await run(['keygen', 'XX', '--out', path.join(file, 'key')]), 'no such file or directory')
    expect(readdirSync(folder)).to.deep.equal([])
  })
})
