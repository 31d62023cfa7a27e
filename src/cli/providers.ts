import { describeProviders } from '../crypto/report.ts'
import { EXIT_NOT_PASSED, EXIT_OK } from './command.ts'
import { paint, printable } from './terminal.ts'
import type { Command } from './command.ts'

export const providers: Command = {
  name: 'providers',
  options: ['json'],
  summary: 'Shows what serves each primitive on this runtime.',
  details: `Each faster provider that was passed over gets a line with the reason. The exit
code is 1 if a primitive has no provider.

  --json  Prints the same as JSON.`,

  async run (_, { json }, terminal) {
    const choices = await describeProviders({ reasons: true })
    const width = Math.max(...Object.keys(choices).map(primitive => primitive.length)) + 2

    const lines = Object.entries(choices).flatMap(([primitive, { provider, passedOver }]) => [
      primitive.padEnd(width) + paint(terminal, provider == null ? 'red' : 'bold', provider ?? 'none'),
      ...passedOver.map(other => ' '.repeat(width) + paint(terminal, 'dim', printable(`not ${other.provider}: ${other.reason}`)))
    ])

    terminal.print(json === true ? JSON.stringify(choices, (_, value) => value ?? null, 2) : lines.join('\n'))

    return Object.values(choices).every(({ provider }) => provider != null) ? EXIT_OK : EXIT_NOT_PASSED
  }
}
