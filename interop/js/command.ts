import { parseArgs } from 'node:util'
import type { ParseArgsOptionsConfig } from 'node:util'

const TIME_LIMIT_MS = 30_000

export interface CommandLine {
  role: 'listen' | 'dial'
  port: number

  /** The command's other options, as given */
  flags: Record<string, unknown>
}

/**
 * Runs a listen or dial command, and reports its end as the contract asks
 */
export async function runCommand (options: ParseArgsOptionsConfig, run: (commandLine: CommandLine) => Promise<void>): Promise<void> {
  // Never cleared: it also ends a process that a forgotten socket keeps alive.
  const timer = setTimeout(() => { fail(new Error(`timed out after ${TIME_LIMIT_MS / 1000} s`)) }, TIME_LIMIT_MS)

  try {
    await run(parse(options))
    say('INTEROP_OK')
    timer.unref()
  } catch (err) {
    fail(err)
  }
}

export function say (...words: unknown[]): void {
  process.stdout.write(`${words.join(' ')}\n`)
}

function parse (options: ParseArgsOptionsConfig): CommandLine {
  const { values: { port, ...flags }, positionals } = parseArgs({
    options: { ...options, port: { type: 'string' } },
    allowPositionals: true
  })
  const [role] = positionals

  if (positionals.length !== 1 || (role !== 'listen' && role !== 'dial')) {
    throw new Error('expected listen or dial, and then only options')
  }

  if (typeof port !== 'string' || !/^\d+$/.test(port) || Number(port) > 65535) {
    throw new Error('--port needs a number from 0 to 65535')
  }

  return { role, port: Number(port), flags }
}

function fail (err: unknown): void {
  const cause = err instanceof Error ? err.message : String(err)

  // Pipes are asynchronous on some systems, so wait for both before leaving.
  process.stdout.write('', () => {
    process.stderr.write(`ERROR ${cause.replaceAll('\n', ' ')}\n`, () => process.exit(1))
  })
}
