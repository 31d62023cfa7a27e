import { fullName, loadProtocol } from '../../vectors/protocol.ts'
import { EXIT_OK } from '../command.ts'
import { render } from './render.ts'
import { walkThrough } from './walkthrough.ts'
import type { Command } from '../command.ts'

export const explain: Command = {
  name: 'explain',
  operands: 'NAME',
  options: ['json'],
  summary: 'Runs a handshake and walks through it for both sides.',
  details: `NAME is a protocol name such as Noise_IK_448_AESGCM_BLAKE2b, or a pattern such
as XXhfs, which gets 25519, MLKEM768, ChaChaPoly and SHA256. The keys are fresh
and the payloads empty. The times are those of one run, after one to warm up.

  --json  Prints the same facts as JSON.`,

  async run ([name], { json }, terminal) {
    const protocol = await loadProtocol(fullName(name))

    // A first run would mostly time the compiler.
    await walkThrough(protocol)
    const walkthrough = await walkThrough(protocol)

    terminal.print(json === true ? JSON.stringify(walkthrough, undefined, 2) : render(walkthrough, terminal))

    return EXIT_OK
  }
}
