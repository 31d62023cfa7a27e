#!/usr/bin/env node
import process from 'node:process'
import { EXIT_MISTAKE } from './command.ts'
import { main } from './main.ts'
import { complain, wantsColour } from './terminal.ts'
import type { Terminal } from './terminal.ts'

const terminal: Terminal = {
  colour: wantsColour(process.stdout.isTTY, process.env),
  input: () => process.stdin,
  print: text => { process.stdout.write(`${text}\n`) },
  printError: text => { process.stderr.write(`${text}\n`) },
  showProgress: process.stderr.isTTY && process.env.TERM !== 'dumb' ? text => { process.stderr.write(`\r\x1b[K${text}`) } : undefined
}

let outputLost = false

// A reader such as `head` may leave early. The command still runs to its end, so that its exit code is true.
process.stdout.on('error', (err: NodeJS.ErrnoException) => {
  if (err.code !== 'EPIPE' && !outputLost) {
    outputLost = true
    process.exitCode = EXIT_MISTAKE
    complain(terminal, `can't write the output: ${err.message}`)
  }
})

// There is nowhere left to report this.
process.stderr.on('error', () => {})

const exitCode = await main(process.argv.slice(2), terminal)

// A peer can hold a WebSocket open by never answering its close, so the process leaves once its output is written.
for (const stream of [process.stdout, process.stderr]) {
  await new Promise(resolve => stream.write('', () => setImmediate(resolve)))
}

process.exit(process.exitCode ?? exitCode)
