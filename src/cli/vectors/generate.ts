import { hexToBytes, randomBytes } from '@noble/hashes/utils.js'
import { quote } from '../../vectors/format.ts'
import { generateFile } from '../../vectors/generate.ts'
import { EXIT_OK } from '../command.ts'
import type { Command } from '../command.ts'

export const generate: Command = {
  name: 'vectors generate',
  operands: 'NAME...',
  options: ['seed'],
  summary: 'Writes a test vector for each name to standard output.',
  details: `A NAME is a protocol name, or a pattern, which gets the algorithms that "explain"
gives it. The output has every private key, so never use one for anything else.

  --seed HEX  One or more bytes. A seed and a name always give the same vector.
              Without it the seed is random.`,

  async run (names, options, terminal) {
    if (options.seed != null && !/^([0-9a-f]{2})+$/i.test(options.seed)) {
      throw new Error(`--seed takes pairs of hex digits, such as 00ff, and got ${quote(options.seed)}`)
    }

    const seed = options.seed == null ? randomBytes(32) : hexToBytes(options.seed)

    terminal.print(await generateFile(names, seed))

    return EXIT_OK
  }
}
