import { createRequire } from 'node:module'
import { parseArgs } from 'node:util'
import { EXIT_MISTAKE, EXIT_OK } from './command.ts'
import { explain } from './explain/explain.ts'
import { keygen } from './keygen.ts'
import { list } from './list.ts'
import { probe } from './probe/probe.ts'
import { providers } from './providers.ts'
import { fingerprint, pubkey } from './public-key.ts'
import { complain } from './terminal.ts'
import { generate } from './vectors/generate.ts'
import { verify } from './vectors/verify.ts'
import type { Command, CommandOptions } from './command.ts'
import type { Terminal } from './terminal.ts'

const COMMANDS = [probe, keygen, pubkey, fingerprint, providers, list, explain, verify, generate]

const OPTIONS = {
  help: { type: 'boolean', short: 'h' },
  version: { type: 'boolean' },
  json: { type: 'boolean' },
  seed: { type: 'string' },
  timeout: { type: 'string' },
  protocol: { type: 'string', multiple: true },
  strict: { type: 'boolean' },
  'any-dial-order': { type: 'boolean' },
  identity: { type: 'string' },
  out: { type: 'string' }
} as const

const OPTION_USAGE: Record<keyof CommandOptions, string> = {
  json: '[--json]',
  seed: '[--seed HEX]',
  timeout: '[--timeout SECONDS]',
  protocol: '[--protocol ID]...',
  strict: '[--strict]',
  'any-dial-order': '[--any-dial-order]',
  identity: '[--identity FILE]',
  out: '--out FILE'
}

/** Runs the `noise-hfs` command, and resolves to its exit code. */
export async function main (args: string[], terminal: Terminal): Promise<number> {
  try {
    return await dispatch(args, terminal)
  } catch (err) {
    complain(terminal, err instanceof Error ? err.message : String(err))

    return EXIT_MISTAKE
  }
}

async function dispatch (args: string[], terminal: Terminal): Promise<number> {
  // Strict parsing explains itself at length, and would refuse before --help is seen.
  const { values, positionals, tokens } = parseArgs({ args, options: OPTIONS, strict: false, tokens: true })
  const words = positionals[0] === 'help' ? positionals.slice(1) : positionals
  const command = COMMANDS.find(({ name }) => name.split(' ').every((word, index) => word === words[index]))
  const group = COMMANDS.filter(({ name }) => name.startsWith(`${words[0]} `))
  const choices = group.length > 0 ? group : COMMANDS

  if (values.help != null || positionals[0] === 'help') {
    terminal.print(command == null ? overview(choices) : `Usage: ${usage(command)}\n\n${command.summary}\n\n${command.details}`)

    return EXIT_OK
  }

  if (values.version != null) {
    terminal.print(createRequire(import.meta.url)('libp2p-noise-hfs/package.json').version)

    return EXIT_OK
  }

  if (command == null) {
    const given = words.slice(0, group.length > 0 ? 2 : 1).join(' ')
    const fault = words.length === 0 ? 'a command is missing' : `"${given}" is not a command`

    throw new Error(`${fault}: use ${choices.map(({ name }) => name).join(', ')} or --help`)
  }

  const operands = words.slice(command.name.split(' ').length)
  const fault = optionFault(command, tokens.filter(token => token.kind === 'option')) ?? operandFault(command, operands)

  if (fault != null) {
    throw new Error(`${fault}. Usage: ${usage(command)}`)
  }

  return command.run(operands, values as CommandOptions, terminal)
}

function optionFault (command: Command, given: Array<{ name: string, rawName: string, value?: string }>): string | undefined {
  for (const [index, { name, rawName, value }] of given.entries()) {
    const option = command.options.find(known => known === name)

    if (option == null) {
      return `${command.name} has no option ${rawName}`
    }

    if ((OPTIONS[option].type === 'string') !== (value != null)) {
      return `${rawName} ${value == null ? 'needs a' : 'takes no'} value`
    }

    // Otherwise `--out --json` would name a file.
    if (value?.startsWith('--') === true) {
      return `${rawName} needs a value`
    }

    if (!('multiple' in OPTIONS[option]) && given.findIndex(other => other.name === name) < index) {
      return `${rawName} is given twice`
    }
  }

  return undefined
}

function operandFault ({ operands }: Command, given: string[]): string | undefined {
  if (operands != null && given.length === 0) {
    return `${operands.replace('...', '')} is missing`
  }

  const surplus = given[operands == null ? 0 : 1]

  return surplus == null || operands?.endsWith('...') === true ? undefined : `"${surplus}" is one argument too many`
}

function usage ({ name, operands, options }: Command): string {
  return ['noise-hfs', name, operands, ...options.map(option => OPTION_USAGE[option])].filter(Boolean).join(' ')
}

function overview (commands: Command[]): string {
  return [
    'Usage:',
    ...commands.map(command => `  ${usage(command)}\n      ${command.summary}`),
    '',
    'Add --help to a command for more. --version prints the version.'
  ].join('\n')
}
