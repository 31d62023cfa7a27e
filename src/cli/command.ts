import type { Terminal } from './terminal.ts'

export const EXIT_OK = 0

/** A peer is not post-quantum, a vector differs or can't be run, or a primitive has no provider. */
export const EXIT_NOT_PASSED = 1

/** An argument is wrong, or a file can't be read or written. */
export const EXIT_MISTAKE = 2

export interface CommandOptions {
  json?: boolean
  seed?: string
  timeout?: string
  protocol?: string[]
  strict?: boolean
  'any-dial-order'?: boolean
  identity?: string
  out?: string
}

export interface Command {
  /** The words that select it. */
  name: string

  /** What it takes besides options: `NAME` is exactly one, and `NAME...` one or more. */
  operands?: string
  options: Array<keyof CommandOptions>
  summary: string

  /** The rest of its help. */
  details: string

  /** Resolves to the exit code. What it throws is reported as a mistake. */
  run(operands: string[], options: CommandOptions, terminal: Terminal): Promise<number>
}
