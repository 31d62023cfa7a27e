import { createReadStream } from 'node:fs'
import { reasonOf } from '../../errors.ts'
import { MAX_FILE_BYTES, MAX_VECTORS, readVectorFile } from '../../vectors/file.ts'
import { nameOf } from '../../vectors/format.ts'
import { VectorMismatchError, replayVector } from '../../vectors/replay.ts'
import { EXIT_MISTAKE, EXIT_NOT_PASSED, EXIT_OK } from '../command.ts'
import { brief, complain, paint, printable, systemReason } from '../terminal.ts'
import type { Command } from '../command.ts'
import type { Terminal } from '../terminal.ts'

export const verify: Command = {
  name: 'vectors verify',
  operands: 'FILE...',
  options: [],
  summary: 'Replays test vectors, and compares every message and the handshake hash.',
  details: `A FILE is in the format of cacophony, of noise-c or of "vectors generate", and
"-" is standard input. Each vector that differs or can't be run gets a line.
A file may have up to ${MAX_FILE_BYTES / 2 ** 20} MiB and ${MAX_VECTORS} vectors.

The exit code is 0 if every vector passed, 1 if one did not, and 2 if a file
can't be read as vectors.`,

  async run (files, _, terminal) {
    let unreadable = false
    let total = 0
    let passed = 0

    for (const file of files) {
      const label = file === '-' ? 'standard input' : file
      let vectors

      try {
        vectors = await readVectorFile(file === '-' ? terminal.input() : createReadStream(file))
      } catch (err) {
        complain(terminal, `${brief(label, 200)}: ${whyUnreadable(err as NodeJS.ErrnoException)}`)
        unreadable = true
        continue
      }

      total += vectors.length
      passed += await verifyAll(printable(label), vectors, terminal)
    }

    if (passed < total) {
      complain(terminal, `${total - passed} of ${total} vectors did not pass`)
    }

    if (unreadable) {
      return EXIT_MISTAKE
    }

    return passed < total ? EXIT_NOT_PASSED : EXIT_OK
  }
}

/** Reports on one file, and returns how many of its vectors passed. */
async function verifyAll (label: string, vectors: unknown[], terminal: Terminal): Promise<number> {
  const counts = { passed: 0, failed: 0, 'not run': 0 }

  for (const [index, vector] of vectors.entries()) {
    try {
      await replayVector(vector)
      counts.passed++
    } catch (err) {
      const outcome = err instanceof VectorMismatchError ? 'failed' : 'not run'
      const name = nameOf(vector)
      const where = `${label}, vector ${index + 1}${name == null ? '' : `, ${brief(name, 100)}`}`

      counts[outcome]++
      terminal.print(`${paint(terminal, 'red', outcome.toUpperCase())} ${where}: ${brief(reasonOf(err), 400)}`)
    }
  }

  const summary = Object.entries(counts)
    .filter(([outcome, count]) => count > 0 || outcome === 'passed')
    .map(([outcome, count]) => `${count} ${outcome}`)

  terminal.print(`${label}: ${paint(terminal, counts.passed === vectors.length ? 'green' : 'red', summary.join(', '))}`)

  return counts.passed
}

/** Node's own message repeats the path and names the system call. */
function whyUnreadable (err: NodeJS.ErrnoException): string {
  if (err.code === 'EISDIR') {
    return 'this is a directory: name the files in it'
  }

  return systemReason(err)
}
