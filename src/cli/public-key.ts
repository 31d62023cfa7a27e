import { fingerprint as fingerprintOf } from '../noise/fingerprint.ts'
import { EXIT_OK } from './command.ts'
import { readKeyFile, readKeyOrHexFile } from './key-file.ts'
import type { Command } from './command.ts'

export const pubkey: Command = {
  name: 'pubkey',
  operands: 'FILE',
  options: [],
  summary: 'Prints the public key of a key file, as keygen did.',
  details: 'FILE is from keygen or exportStaticKey. A damaged key is refused.',

  async run ([path], _options, terminal) {
    const { publicKey } = await readKeyFile(path)

    terminal.print(Buffer.from(publicKey).toString('hex'))

    return EXIT_OK
  }
}

export const fingerprint: Command = {
  name: 'fingerprint',
  operands: 'FILE',
  options: [],
  summary: "Prints a key's fingerprint, which is how errors name it.",
  details: 'FILE is a key file, or holds a public key in hex.',

  async run ([path], _options, terminal) {
    const { algorithm, publicKey } = await readKeyOrHexFile(path)

    terminal.print(fingerprintOf(algorithm, publicKey))

    return EXIT_OK
  }
}
