import { exportStaticKey, generateStaticKey } from '../crypto/static-keys.ts'
import { suiteFromName } from '../crypto/suite-from-name.ts'
import { fullName } from '../vectors/protocol.ts'
import { EXIT_OK } from './command.ts'
import { readKeyFile } from './key-file.ts'
import { alreadyExists, writeNewFile } from './new-file.ts'
import { systemReason } from './terminal.ts'
import type { Command } from './command.ts'
import type { Terminal } from './terminal.ts'

export const keygen: Command = {
  name: 'keygen',
  operands: 'NAME',
  options: ['out'],
  summary: 'Writes a new static key, and prints its public key.',
  details: `NAME is a protocol name or a pattern, and decides the key's algorithm.

  --out FILE  A new file, which only its owner can read. importStaticKey reads it.

If FILE holds a key already, keygen prints that key's public key, and fails.`,

  async run ([name], { out }, terminal) {
    if (out == null || out === '' || out === '-') {
      throw new Error('keygen needs --out FILE: it never prints a secret key')
    }

    const keyPair = await generateStaticKey(await suiteFromName(fullName(name)))

    try {
      await writeNewFile(out, exportStaticKey(keyPair))
      terminal.print(Buffer.from(keyPair.publicKey).toString('hex'))
    } catch (cause) {
      throw new Error(`${out}: ${alreadyExists(cause) ? await reportExisting(out, terminal) : systemReason(cause as Error)}`, { cause })
    } finally {
      keyPair.destroy()
    }

    return EXIT_OK
  }
}

/** In `keygen --out server.key > server.pub` the shell has emptied server.pub by now, so the old public key is printed again. */
async function reportExisting (path: string, terminal: Terminal): Promise<string> {
  const refusal = 'it already exists, and keygen never overwrites'
  const existing = await readKeyFile(path).catch(() => undefined)

  if (existing == null) {
    return refusal
  }

  terminal.print(Buffer.from(existing.publicKey).toString('hex'))

  return `${refusal}. The public key that was printed is that of the ${existing.algorithm} key in the file`
}
