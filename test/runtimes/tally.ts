// Runs checks one after another, prints each result, and sets the exit code.
import { NotInstalledError } from '../browsers/launch-browser.ts'

export class Tally {
  #passed = 0
  #failed = 0
  #skipped = 0

  /**
   * `body` passes unless it throws. What it returns is printed beside the title.
   */
  async check (title: string, body: () => Promise<string>): Promise<void> {
    try {
      this.pass(`${title}: ${await body()}`)
    } catch (err) {
      this.thrown(title, err)
    }
  }

  pass (text: string, count = 1): void {
    this.#passed += count
    print('ok', text)
  }

  fail (text: string): void {
    this.#failed++
    print('FAILED', text)
  }

  /**
   * For a check that lacks something on this machine. CI must lack nothing.
   */
  missing (text: string): void {
    if (process.env.CI === 'true') {
      this.fail(`${text} No skip is allowed in CI.`)
    } else {
      this.skip(text)
    }
  }

  skip (text: string, count = 1): void {
    this.#skipped += count
    print('skipped', text)
  }

  thrown (title: string, err: unknown): void {
    if (err instanceof NotInstalledError) {
      this.missing(`${title}: ${err.message}`)
    } else {
      this.fail(`${title}: ${err instanceof Error ? err.message : err}`)
    }
  }

  finish (): void {
    process.stdout.write(`\n${this.#passed} passed, ${this.#failed} failed, ${this.#skipped} skipped\n`)
    process.exitCode = this.#failed > 0 ? 1 : 0
  }
}

/**
 * The entries that the command line names, or all of them.
 */
export function chosen <T extends { id: string }> (entries: T[]): T[] {
  const ids = process.argv.slice(2)
  const unknown = ids.find(id => !entries.some(entry => entry.id === id))

  if (unknown != null) {
    process.stderr.write(`There is no "${unknown}". Choose among: ${entries.map(({ id }) => id).join(', ')}.\n`)
    process.exit(2)
  }

  return entries.filter(({ id }) => ids.length === 0 || ids.includes(id))
}

function print (result: string, text: string): void {
  process.stdout.write(`${result.padEnd(8)}${text.trimEnd().replaceAll('\n', `\n${' '.repeat(10)}`)}\n`)
}
