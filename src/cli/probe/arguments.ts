import { legacyHookDecode } from '@exodus/bytes/encoding-lite.js'
import { linesOf, splitAddresses, splitWrappedAddresses } from '../../probe/pasted.ts'
import { printable } from '../terminal.ts'
import type { GivenAddress } from '../../probe/probe.ts'
import type { Terminal } from '../terminal.ts'

const MAX_SECONDS = 3600
const MAX_PROTOCOLS = 16
const MAX_INPUT_BYTES = 8_000_000
const MAX_QUOTED_LENGTH = 160

/** In milliseconds. */
export function readTimeout (seconds = '10'): number {
  if (!/^\d*\.?\d+$/.test(seconds) || Number(seconds) === 0 || Number(seconds) > MAX_SECONDS) {
    throw new Error(`--timeout takes a number of seconds, above 0 and at most ${MAX_SECONDS}, and ${quote(seconds)} is not one`)
  }

  return Math.max(1, Math.round(1000 * Number(seconds)))
}

export function readProtocols (given: string[] = []): string[] {
  const protocols = given.flatMap(list => list.split(',')).map(id => id.trim())
  const wrong = protocols.find(id => !/^\/[!-~]{1,255}$/.test(id))

  if (wrong != null) {
    throw new Error(`--protocol takes an id such as /my-noise/1.0.0, and ${quote(wrong)} is not one`)
  }

  if (protocols.length > MAX_PROTOCOLS) {
    throw new Error(`--protocol adds at most ${MAX_PROTOCOLS} ids`)
  }

  return protocols
}

/** An empty argument or input is refused: it is a variable that wasn't set, and must not pass a deployment's gate. */
export async function readAddresses (operands: string[], terminal: Terminal): Promise<GivenAddress[]> {
  if (operands.filter(operand => operand === '-').length > 1) {
    throw new Error('"-" is given twice')
  }

  const lists = await Promise.all(operands.map(async operand => operand === '-' ? readInput(terminal) : readOperand(operand)))

  if (lists.every(list => list.length === 0)) {
    throw new Error(`no address is given: ${quote(operands.join(' '))} holds none`)
  }

  return lists.flat()
}

/** A list that the shell has split may leave a bracket or a comma as an argument of its own. */
function readOperand (operand: string): GivenAddress[] {
  if (operand.trim() === '') {
    throw new Error('an argument is empty, where an address should be')
  }

  return splitWrappedAddresses(operand).map(text => ({ text, label: quote(text) }))
}

async function readInput (terminal: Terminal): Promise<GivenAddress[]> {
  const chunks = []
  let length = 0

  for await (const chunk of terminal.input()) {
    chunks.push(chunk)

    if ((length += chunk.length) > MAX_INPUT_BYTES) {
      throw new Error(`standard input is past the limit of ${MAX_INPUT_BYTES / 1e6} MB`)
    }
  }

  // Unlike TextDecoder, this follows a byte-order mark, and `>` in Windows PowerShell writes UTF-16 with one.
  const addresses = linesOf(legacyHookDecode(Buffer.concat(chunks)))
    .flatMap((line, index) => splitAddresses(line).map(text => ({ text, label: `line ${index + 1} of standard input: ${quote(text)}` })))

  if (addresses.length === 0) {
    throw new Error('standard input holds no address')
  }

  return addresses
}

/** An escape is several times as long as its character, so the text is cut once it is escaped. */
function quote (text: string): string {
  const shown = printable(text.slice(0, MAX_QUOTED_LENGTH + 1))

  return shown.length > MAX_QUOTED_LENGTH ? `"${shown.slice(0, MAX_QUOTED_LENGTH)}..."` : `"${shown}"`
}
