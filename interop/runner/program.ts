import { spawn } from 'node:child_process'
import type { ChildProcess } from 'node:child_process'

/** Far more than any vector file, and a bound on a peer that prints for ever */
const MAX_OUTPUT_LENGTH = 64 * 1024 * 1024

const running = new Set<Program>()

// Each program has its own process group, which a Ctrl-C in the terminal doesn't reach.
process.on('exit', () => { running.forEach(program => { program.stop('was interrupted') }) })

export interface Command {
  /** The program and its arguments. No shell reads them. */
  argv: string[]
  cwd?: string

  /** Added to the runner's own environment */
  env?: Record<string, string>
}

export interface Transcript {
  argv: string[]
  stdout: string
  stderr: string

  /** How it ended, unless that was with exit code 0. It reads on from the program's name. */
  failure?: string
}

/**
 * A child process with a time limit, whose output is kept
 */
export class Program {
  readonly transcript: Transcript

  /** Never rejects: a failure is in the transcript */
  readonly ended: Promise<Transcript>

  private readonly child: ChildProcess

  constructor ({ argv, cwd, env }: Command, timeLimitMs: number) {
    this.transcript = { argv, stdout: '', stderr: '' }
    // A group, because a command such as `npm run` leaves the work to its own children.
    this.child = spawn(argv[0], argv.slice(1), {
      cwd,
      env: { ...process.env, ...env },
      stdio: ['ignore', 'pipe', 'pipe'],
      detached: process.platform !== 'win32'
    })
    running.add(this)

    this.record('stdout')
    this.record('stderr')
    this.child.on('error', err => { this.transcript.failure ??= `could not start (${err.message})` })

    const timer = setTimeout(() => { this.stop(`was stopped after ${timeLimitMs / 1000} s`) }, timeLimitMs)

    this.ended = new Promise(resolve => {
      this.child.on('close', (code, signal) => {
        clearTimeout(timer)
        running.delete(this)

        if (code !== 0) {
          this.transcript.failure ??= signal == null ? `exited with ${code}` : `died of ${signal}`
        }

        resolve(this.transcript)
      })
    })
  }

  /**
   * Waits for a line that starts with `word`, and gives undefined if the program ends without one
   */
  async line (word: string): Promise<string | undefined> {
    const { stdout } = this.child

    return new Promise(resolve => {
      const look = (): void => {
        const text = this.transcript.stdout
        const value = valueOf(text.slice(0, text.lastIndexOf('\n') + 1), word)

        if (value != null) {
          stdout?.off('data', look)
          resolve(value)
        }
      }

      stdout?.on('data', look)
      look()
      void this.ended.then(() => { resolve(undefined) })
    })
  }

  stop (failure: string): void {
    const { pid } = this.child

    if (!running.has(this) || pid == null) {
      return
    }

    this.transcript.failure ??= failure

    try {
      process.kill(process.platform === 'win32' ? pid : -pid, 'SIGKILL')
    } catch {
      // It ended a moment ago.
    }

    // A grandchild that left the group may still hold the pipes, and 'close' waits for them.
    this.child.stdout?.destroy()
    this.child.stderr?.destroy()
  }

  private record (stream: 'stdout' | 'stderr'): void {
    this.child[stream]?.setEncoding('utf8').on('data', (text: string) => {
      this.transcript[stream] += text

      if (this.transcript[stream].length > MAX_OUTPUT_LENGTH) {
        this.stop('printed too much')
      }
    })
  }
}

/**
 * The rest of the first line whose first word is `word`
 */
export function valueOf (output: string, word: string): string | undefined {
  return output
    .split('\n')
    .map(line => line.trim())
    .find(line => line.split(/\s/, 1)[0] === word)
    ?.slice(word.length)
    .trim()
}

export function formatTranscript ({ argv, stdout, stderr, failure }: Transcript): string {
  return `$ ${argv.join(' ')}\n${stdout}--- standard error\n${stderr}--- ${failure ?? 'exited with 0'}\n`
}
