import { EXIT_NOT_PASSED, EXIT_OK } from '../command.ts'
import { readAddresses, readProtocols, readTimeout } from './arguments.ts'
import { render, renderJson } from './render.ts'
import type { LastingIdentity } from '../../probe/identity.ts'
import type { Command } from '../command.ts'

export const probe: Command = {
  name: 'probe',
  operands: 'MULTIADDR...',
  options: ['strict', 'json', 'timeout', 'protocol', 'any-dial-order', 'identity'],
  summary: 'Asks peers whether they are post-quantum, over TCP, WebSocket or a relay.',
  details: `It finds the security protocols that each peer accepts, and runs the Noise and
TLS handshakes. A peer passes if a default node would reach it post-quantum,
unless its signed order shows that its own dials are classical. TLS needs
@libp2p/tls, and is unverified without it. "-" reads addresses from standard
input, one a line.

  --strict           The peer must also refuse every classical connection.
  --json             Prints an array, in the order of the addresses.
  --timeout SECONDS  How long each connection may take. The default is 10.
  --protocol ID      Asks for this security protocol too, and lets a peer pass
                     on it. It can be repeated.
  --any-dial-order   Lets a peer pass whatever it dials first.
  --identity FILE    Makes the classical connections with a lasting identity,
                     which nodes can know for a probe's. A missing file is made.

The exit code is 0 if every peer is post-quantum, 1 if one is classical,
unverified or failed, and 2 for a wrong argument or another missing package.`,

  async run (operands, options, terminal) {
    const milliseconds = readTimeout(options.timeout)
    const demands = { protocols: readProtocols(options.protocol), strict: options.strict === true, anyDialOrder: options['any-dial-order'] === true }

    if (options.identity === '' || options.identity === '-') {
      throw new Error('--identity takes the name of a file')
    }

    const addresses = await readAddresses(operands, terminal)

    // Loaded only now, so that the other commands start without libp2p.
    const { probe } = await import('../../probe/probe.ts')
    const { loadIdentityFile } = await import('./identity-file.ts')
    const onProgress = (done: number): void => terminal.showProgress?.(`Probing: ${done} of ${addresses.length} done`)

    async function loadIdentity (): Promise<LastingIdentity | undefined> {
      const identity = options.identity == null ? undefined : await loadIdentityFile(options.identity)

      if (identity != null) {
        terminal.printError(`The probe's peer id is ${identity.peerId}`)
      }

      return identity
    }

    const results = await probe(addresses, { ...demands, milliseconds, loadIdentity, onProgress }).finally(() => terminal.showProgress?.(''))

    terminal.print(options.json === true ? renderJson(results) : render(results, terminal))

    return results.every(({ postQuantum }) => postQuantum) ? EXIT_OK : EXIT_NOT_PASSED
  }
}
