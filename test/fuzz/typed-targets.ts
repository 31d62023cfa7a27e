// What people type or paste. Nothing here dials an address.
import assert from 'node:assert/strict'
import { main } from '../../src/cli/main.ts'
import { readAddresses, readProtocols, readTimeout } from '../../src/cli/probe/arguments.ts'
import { InvalidConfigError } from '../../src/index.ts'
import { OPTIONS, checkOptions } from '../../src/libp2p/options/known-options.ts'
import { hostOf } from '../../src/libp2p/policy/marks/mark.ts'
import { parseAddress } from '../../src/probe/address.ts'
import { expectMessage, expectRefusal } from './target.ts'
import type { Target } from './target.ts'
import type { Terminal } from '../../src/cli/terminal.ts'

const PEER = '/p2p/12D3KooWD3eckifWpRn9wQpMG9R9hX3sD158z7EqHWmweQAJU5SA'
const ADDRESSES = [
  `/ip4/127.0.0.1/tcp/4001${PEER}`,
  '/ip6/::1/tcp/80/ws/http-path/a%2Fb',
  '/dns4/node.example/tcp/443/tls/sni/other.example/ws',
  `/ip4/127.0.0.1/tcp/1${PEER}/p2p-circuit${PEER}`,
  '/ip4/127.0.0.1/udp/1/quic-v1'
]

function terminalWith (input: Uint8Array, errors: string[] = []): Terminal {
  return { colour: false, async * input () { yield input }, print () {}, printError: text => errors.push(text) }
}

export const address: Target = {
  inputs: 100_000,
  maxLength: 300,
  words: ['/ip4/0.0.0.0', '/ip6/::', '/ip6zone/a', '/dns/', '/dnsaddr/', '/sni/', '/tcp/', '/wss', '/p2p-circuit', '/webrtc', '/unix/', '/certhash/', PEER, '*.', '@', '?', '%', '://'],
  seeds: () => ADDRESSES,
  run (input) {
    let parsed

    try {
      parsed = parseAddress(input.toString())
    } catch (err) {
      expectMessage(err, /^is (a URL|not a)[ -~]+$/)

      return
    }

    const { multiaddr, endpoint, circuit, obstacle } = parsed
    const target = endpoint ?? circuit?.relay

    assert.equal([endpoint, circuit, obstacle].filter(part => part != null).length, 1)
    assert.match(obstacle ?? '', /^[ -~]*$/)
    assert(multiaddr == null || typeof hostOf(multiaddr) === 'string')

    // These are pasted into a URL, where any other character could lead to another host.
    if (target != null) {
      assert.match(target.host + (target.serverName ?? ''), /^[\p{L}\p{M}\p{N}_.:-]+$/u)
      assert.match(target.port, /^\d{1,5}$/)
      assert(Number(target.port) < 2 ** 16, 'the port is out of range')
    }
  }
}

/** The input is an argument of `probe`, and then its standard input. */
export const pasted: Target = {
  inputs: 100_000,
  maxLength: 400,
  words: ['\n', '\r\n', ' # ', '- ', '1. ', '", "', '[', '<host>', 'Multiaddr(', '\\/', '\u200b', '\u201c', '\u001b[2J', '/ip4/'],
  seeds: () => [JSON.stringify(ADDRESSES.slice(1, 3)), `- ${ADDRESSES[0]} # first\n`, Buffer.from(`\ufeff${ADDRESSES[4]}`, 'utf16le')],
  async run (input) {
    for (const operand of [input.toString(), '-']) {
      const found = await readAddresses([operand], terminalWith(input)).catch(err => { expectMessage(err, /^(no address|an argument|standard input)\P{Cc}+$/u) })

      for (const { text, label } of found ?? []) {
        assert.match(text, /^[^\s,;"'\p{Cf}]+$/u)
        assert.doesNotMatch(label(), /[\p{Cc}\p{Cf}]/u)
      }
    }
  }
}

/** The values of `probe --timeout` and `--protocol`. */
export const probeOptions: Target = {
  inputs: 100_000,
  maxLength: 100,
  words: [',/a', '.', '0', 'e9', ' ', '\n'],
  seeds: () => ['2.5', '3600', '/my-noise/1.0.0, /other'],
  run (input) {
    const text = input.toString()

    try {
      if (text.includes('/')) {
        readProtocols([text]).forEach(id => { assert.match(id, /^\/[!-~]+$/) })
      } else {
        const milliseconds = readTimeout(text)

        assert(Number.isInteger(milliseconds) && milliseconds >= 1 && milliseconds <= 3_600_000)
      }
    } catch (err) {
      expectMessage(err, /^--(timeout|protocol) \P{Cc}+$/u)
    }
  }
}

/** The first byte chooses one of the commands that touch no file and no socket. The rest are its arguments. */
export const commandLine: Target = {
  inputs: 5000,
  maxLength: 60,
  words: [' --json', ' --seed', ' --help', ' -h', ' --out=', ' --', ' NN', 'psk0', 'fallback', ' --__proto__', '\u001b[2J'],
  seeds: () => ['0vectors verify', '1--json', '2NN --json', '3N --seed 01'],
  async run (input) {
    const command = [['help'], ['list'], ['explain'], ['vectors', 'generate']][(input[0] ?? 0) % 4]
    const errors: string[] = []
    const code = await main([...command, ...input.toString('utf8', 1).split(' ')], terminalWith(new Uint8Array(), errors))

    assert.equal(code, errors.length === 0 ? 0 : 2)
    assert.match(errors.join('\n'), /^(noise-hfs: [^\p{Cc}\p{Cf}]+)?$/u)
    assert.doesNotMatch(errors.join(), /Cannot read|is not a function|is not iterable/)
  }
}

/** The input is a key in an encrypter's options. No unknown key may pass in silence. */
export const optionKey: Target = {
  inputs: 50_000,
  maxLength: 60,
  words: ['require', 'Quantum', 'prologue', '_', '__proto__', 'constructor', 'then'],
  seeds: () => Object.values(OPTIONS).flatMap(({ keys }) => keys),
  run (input) {
    const key = input.toString()
    const messages: string[] = []

    try {
      checkOptions('encrypter', { [key]: true }, message => messages.push(message))
    } catch (err) {
      expectRefusal(err, InvalidConfigError)
      messages.push((err as Error).message)
    }

    assert.equal(messages.length, OPTIONS.encrypter.keys.includes(key) ? 0 : 1)
    assert.match(messages.join(), /^[ -~]*$/)
  }
}
