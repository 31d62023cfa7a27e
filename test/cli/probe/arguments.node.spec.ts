import { expect } from 'aegir/chai'
import { expectMistake, run } from '../run.ts'
import { closeServers, closedPort, probe, runApart, serve } from './servers.ts'

describe('the arguments of noise-hfs probe', () => {
  afterEach(closeServers)

  it('takes a list however it was pasted or saved', async () => {
    const [a, b] = [await closedPort(), `${await closedPort()}/ws`]

    for (const input of [
      `${a}\n${b}`,
      `\ufeff${a}\r\n\r\n  ${b}  \r\n`,
      `${a}\r${b}\r`,
      `"${a}",\n'${b}',\n`,
      `“${a}”; \`${b}\`\u200b`,
      `${a},${b}`,
      JSON.stringify([a, b]),
      JSON.stringify([a, b], null, 2).replaceAll('/', '\\/'),
      `# ours\n- ${a} # first\n- "${b}"\n`,
      `1. <${a}>\n2) <${b}>`,
      `• ${a}\n+ ${b}`,
      `{${a}, ${b}}`,
      `[\n  Multiaddr(${a}),\n  Multiaddr(${b})\n]`,
      Buffer.from(`\ufeff${a}\r\n${b}\r\n`, 'utf16le'),
      Buffer.from(`\ufeff${a}\r\n${b}\r\n`, 'utf16le').swap16()
    ]) {
      const { stdout } = await run(['probe', '-', '--json'], input)

      expect(JSON.parse(stdout).map(({ address }) => address), String(input)).to.deep.equal([a, b])
    }

    for (const args of [[`"${a}",`, `${b}\r`], [`${a}\n${b}`], ['[', `${a},`, b, ']'], [`${a.slice(0, 9)}\r\n  ${a.slice(9)}`, b]]) {
      expect((await probe(...args)).map(({ address }) => address), String(args)).to.deep.equal([a, b])
    }
  })

  it('refuses UTF-16 without a mark, in a short and printable line', async () => {
    const { address, sockets } = await serve()

    for (const text of [address, `${address}/${'a'.repeat(200)}\r\n`, `# ours\n${address}`, JSON.stringify([address])]) {
      for (const bytes of [Buffer.from(text, 'utf16le'), Buffer.from(text, 'utf16le').swap16()]) {
        const result = await run(['probe', '-'], bytes)

        expectMistake(result, 'of standard input')
        expect(result.stderr).to.match(/^[ -~]{1,300}\n$/)
      }
    }

    expect(sockets).to.have.length(0)
  })

  it('fails an address with an unknown protocol alone', async () => {
    const closed = await closedPort()
    const unknown = ['/x-parity-ws/%2Fp2p', `${closed}/x-parity-wss/%2F`, `${closed}/tls/future/ws`, '/unix/tmp/node.sock']
    const errors = (await probe(...unknown, closed)).map(({ error }) => error)

    expect(errors.pop()).to.equal('unreachable: the connection was refused')
    expect(errors.map(error => error.split(' (')[0])).to.deep.equal(unknown.map(() => 'not dialed: it has an unknown protocol'))
    expect(errors[0]).to.include('x-parity-ws')
  })

  it('quotes the whole of what was typed', async () => {
    const long = `/dns4/${'a'.repeat(60)}.localhost/tcp/1/p2p/${'1'.repeat(52)}/p2p-circuit/p2p/${'2'.repeat(52)}`

    for (const text of ['my node', '[::1]:4001', '/ip4/127.0.0.1/tcp/1 (old)', '/ip4/127.0.0.1/tcp/1,2', long, `${long} x`]) {
      expectMistake(await run(['probe', text]), `"${text}"`)
      expectMistake(await run(['probe', '-'], `\r\n\r${text}\n`), `"${text}"`)
    }

    expectMistake(await run(['probe', '-'], '\r\n\r\nmy node\r\n'), 'line 3 of standard input: in "my node", "my" is not a multiaddr')
    expectMistake(await run(['probe', '/ip4/127.0.0.1/tcp/1', '--protocol', '/a,b']), '"/a,b"')
  })

  it('refuses too many addresses, within a small heap', async () => {
    const env = { NODE_OPTIONS: '--max-old-space-size=96' }

    for (const separator of ['\n', ',', '[']) {
      const input = `/a1b${separator}`.repeat(7_900_000 / 5)

      expectMistake(await runApart(['-'], { input, env }), 'past the limit of 50,000 addresses')
    }

    expectMistake(await runApart(['-'], { input: '\\/'.repeat(3_900_000), env }), 'more than 1024 characters')
    expectMistake(await run(['probe', '/a', '-'], '/a\n'.repeat(50_000)), 'past the limit of 50,000 addresses')
  })

  it('refuses a mistake in one line, before it dials anything', async () => {
    const { address, port, sockets } = await serve()
    const mistakes: Array<[args: string[], cause: string, input?: string]> = [
      [['hello'], '"hello" is not a multiaddr'],
      [['ws://127.0.0.1:1'], 'is a URL'],
      [['/'], 'it is empty'],
      [[''], 'an argument is empty'],
      [['/ip4/127.0.0.1/tcp/65536'], 'is not a valid multiaddr'],
      [[`${address}/p2p/12D3KooW`], 'is not a peer id'],
      ...['/ip4/<host>/tcp/1', '/dns4/{host}/tcp/1', '/ip6/[::1]/tcp/1', `${address}/p2p/<id>`].map((text): [string[], string] => [[`<${text}>`], `"${text}" is not a valid multiaddr`]),
      [[`/dns4/name@127.0.0.1/tcp/${port}/ws`], 'a host name holds only'],
      [[`${address}/\x1b[2J`], '\\u{1b}'],
      [['-'], 'line 3 of standard input: "4001" is not a multiaddr', `${address}\n\n4001`],
      [['-'], 'standard input holds no address', '\n[]\n'],
      [['-'], 'past the limit of 8 MB', ' '.repeat(8_000_001)],
      [['-'], 'more than 1024 characters', `/${'a'.repeat(1e6)}`],
      [['-', '-'], '"-" is given twice', address],
      [['--protocol', 'noise'], '--protocol takes an id'],
      [['--timeout'], '--timeout needs a value'],
      [['--timeout', '--json'], '--timeout needs a value'],
      ...['0', '-1', '5s', '', '1e3', 'Infinity', '10000'].map((value): [string[], string] => [[`--timeout=${value}`], '--timeout takes a number of seconds'])
    ]

    for (const [args, cause, input] of mistakes) {
      const result = await run(['probe', address, ...args], input)

      expectMistake(result, cause)
      expect(result.stderr.length).to.be.below(400)
    }

    expectMistake(await run(['probe']), 'MULTIADDR is missing')
    expectMistake(await run(['probe', '[]']), 'no address is given')
    expect(sockets).to.have.length(0)
  })
})
