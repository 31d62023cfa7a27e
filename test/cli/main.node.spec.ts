import { expect } from 'aegir/chai'
import { wantsColour } from '../../src/cli/terminal.ts'
import { expectMistake, output, run } from './run.ts'

describe('noise-hfs', () => {
  for (const words of ['', 'probe', 'keygen', 'providers', 'list', 'explain', 'vectors', 'vectors verify', 'vectors generate']) {
    it(`has help for "${words}"`, async () => {
      const args = words.split(' ').filter(Boolean)
      const help = await output(...args, '--help')

      expect(help).to.match(new RegExp(`^Usage:\\s+noise-hfs ${words}`))
      expect(await output(...args, '-h')).to.equal(help)
      expect(await output('help', ...args)).to.equal(help)
    })
  }

  it('prints its version', async () => {
    expect(await output('--version')).to.match(/^\d+\.\d+\.\d+\S*\n$/)
  })

  const mistakes: Array<[string[], string]> = [
    [[], 'a command is missing'],
    [['lst'], '"lst" is not a command'],
    [['vectors'], 'use vectors verify, vectors generate'],
    [['vectors', 'check', 'a'], '"vectors check" is not a command'],
    [['list', 'all'], '"all" is one argument too many'],
    [['list', '--seed', '00'], 'list has no option --seed'],
    [['list', '--json=no'], '--json takes no value'],
    [['explain'], 'NAME is missing'],
    [['explain', 'XX', 'IK'], '"IK" is one argument too many'],
    [['explain', 'XX', '-x'], 'explain has no option -x'],
    [['explain', ''], 'not a known pattern'],
    [['explain', 'xxHFS'], 'write XXhfs'],
    [['explain', 'XXpsk3+hfs'], 'write XXhfs+psk3'],
    [['explain', 'IKfallback'], 'falls back from IK to XXfallback'],
    [['explain', 'Noise_XXhfs_25519+Kyber768_ChaChaPoly_SHA256'], 'write MLKEM768'],
    [['explain', 'X\nX\x1b[2J'], 'X\\u{a}X\\u{1b}[2J'],
    [['vectors', 'verify'], 'FILE is missing'],
    [['vectors', 'verify', 'no-such-file.json'], 'no-such-file.json: no such file or directory'],
    [['vectors', 'verify', '.'], '.: this is a directory'],
    [['vectors', 'generate'], 'NAME is missing'],
    [['vectors', 'generate', 'XX', 'YY'], '"YY" is not a known pattern'],
    [['vectors', 'generate', 'XX', '--seed'], '--seed needs a value'],
    [['vectors', 'generate', 'XX', '--seed', '00', '--seed', '01'], '--seed is given twice'],
    ...['', '0', '0x00', 'zz'].map((seed): [string[], string] => [['vectors', 'generate', 'XX', `--seed=${seed}`], 'pairs of hex digits'])
  ]

  for (const [args, cause] of mistakes) {
    it(`refuses ${JSON.stringify(args)} in one line`, async () => {
      expectMistake(await run(args), cause)
    })
  }

  it('lists the same names as text and as JSON', async () => {
    const { patterns, algorithms } = JSON.parse(await output('list', '--json'))
    const words = (await output('list')).split(/\s+/)

    expect(Object.values<string[]>(patterns).map(names => names.length)).to.deep.equal([38, 13, 35, 12])
    expect(algorithms.kem).to.deep.equal(['MLKEM512', 'MLKEM768', 'MLKEM1024'])
    expect(words).to.include.members([...Object.values(patterns), ...Object.values(algorithms)].flat())
  })

  it('uses colour on a terminal only, unless the environment says otherwise', () => {
    expect(wantsColour(true, {})).to.equal(true)
    expect(wantsColour(true, { NO_COLOR: '' })).to.equal(true)
    expect(wantsColour(undefined, { FORCE_COLOR: '1' })).to.equal(true)
    expect(wantsColour(undefined, {})).to.equal(false)
    expect(wantsColour(true, { NO_COLOR: '1' })).to.equal(false)
    expect(wantsColour(true, { TERM: 'dumb' })).to.equal(false)
    expect(wantsColour(true, { FORCE_COLOR: '0' })).to.equal(false)
  })
})
