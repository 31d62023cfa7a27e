import { EXIT_NOT_PASSED, EXIT_OK } from '../command.ts'
import { readAddresses, readProtocols, readTimeout } from './arguments.ts'
import { render } from './render.ts'
import type { Command } from '../command.ts'

export const probe: Command = {
  name: 'probe',
  operands: 'MULTIADDR...',
  options: ['json', 'timeout', 'protocol'],
  summary: 'Asks peers whether they are post-quantum, over TCP or WebSocket.',
  details: `It finds the security protocols that each peer accepts, and runs the Noise and
TLS handshakes with a throwaway identity. A peer passes if the key exchange of
either is post-quantum. TLS needs @libp2p/tls, and is unverified without it.
"-" reads addresses from standard input, one a line.

  --json             Prints an array, in the order of the addresses.
  --timeout SECONDS  How long each connection may take. The default is 10.
  --protocol ID      Also asks for this security protocol. It can be repeated.

The exit code is 0 if every peer is post-quantum, 1 if one is classical,
unverified or failed, and 2 for a wrong argument or another missing package.`,

  async run (operands, { json, timeout, protocol }, terminal) {
    const milliseconds = readTimeout(timeout)
    const protocols = readProtocols(protocol)
    const addresses = await readAddresses(operands, terminal)

    // Loaded only now, so that the other commands start without libp2p.
    const { probe } = await import('../../probe/probe.ts')
    const onProgress = (done: number): void => terminal.showProgress?.(`Probing: ${done} of ${addresses.length} done`)

    onProgress(0)

    const results = await probe(addresses, { protocols, milliseconds, onProgress }).finally(() => terminal.showProgress?.(''))

    terminal.print(json === true ? JSON.stringify(results, undefined, 2) : render(results, terminal))

    return results.every(({ postQuantum }) => postQuantum) ? EXIT_OK : EXIT_NOT_PASSED
  }
}
