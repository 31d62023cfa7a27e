import { listAlgorithms } from '../crypto/algorithms.ts'
import { listPatterns } from '../noise/patterns/pattern-names.ts'
import { EXIT_OK } from './command.ts'
import { paint } from './terminal.ts'
import type { Command } from './command.ts'

const MODIFIERS = ['fallback', 'hfs', 'pskN']

export const list: Command = {
  name: 'list',
  options: ['json'],
  summary: 'Lists the patterns and algorithms.',
  details: `A protocol name joins them: Noise_XXhfs+psk3_25519+MLKEM768_ChaChaPoly_SHA256.
Modifiers apply from left to right, so XXpsk2+fallback is not XXfallback+psk2.

  --json  Prints the lists as JSON.`,

  async run (_, { json }, terminal) {
    const patterns = listPatterns()
    const algorithms = listAlgorithms()

    const sections: Array<[string, string[]]> = [
      [`Classical patterns (${patterns.classical.length})`, patterns.classical],
      [`Post-quantum patterns (${patterns.postQuantum.length})`, patterns.postQuantum],
      [`Hybrid patterns (${patterns.hybrid.length})`, patterns.hybrid],
      [`Hybrid patterns with hybrid authentication (${patterns.hybridAuth.length})`, patterns.hybridAuth],
      ['Modifiers, in this order and joined by "+", as in XXhfs+psk0+psk3', MODIFIERS],
      ['DH functions', algorithms.dh],
      ['KEMs, also spelled M768 and so on', algorithms.kem],
      ['Ciphers', algorithms.cipher],
      ['Hashes', algorithms.hash]
    ]

    terminal.print(json === true
      ? JSON.stringify({ patterns, modifiers: MODIFIERS, algorithms }, undefined, 2)
      : sections.map(([title, names]) => `${paint(terminal, 'bold', title)}\n${wrap(names)}`).join('\n\n'))

    return EXIT_OK
  }
}

function wrap (names: string[]): string {
  return names.join(' ').replace(/(.{1,76})(?: |$)/g, '  $1\n').trimEnd()
}
