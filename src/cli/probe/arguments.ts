import { legacyHookDecode } from '@exodus/bytes/encoding-lite.js'
import { linesOf, splitAddresses, splitWrappedAddresses } from '../../probe/pasted.ts'
import { printable } from '../terminal.ts'
import type { GivenAddress } from '../../probe/probe.ts'
import type { Terminal } from '../terminal.ts'

const MAX_SECONDS = 3600
const MAX_PROTOCOLS = 16
const MAX_INPUT_BYTES = 8_000_000
const MAX_ADDRESSES = 50_000

/** Far more than a relayed address, which has under 300 characters. */
const MAX_WHOLE_LENGTH = 450
const MAX_CUT_LENGTH = 70

/** In milliseconds. */
export function readTimeout (seconds = '10'): number {
  if (!/^\d*\.?\d+$/.test(seconds) || Number(seconds) === 0 || Number(seconds) > MAX_SECONDS) {
    throw new Error(`--timeout takes a number of seconds, above 0 and at most ${MAX_SECONDS}, and ${quote(seconds)} is not one`)
  }

  return Math.max(1, Math.round(1000 * Number(seconds)))
}

export function readProtocols (given: string[] = []): string[] {
  const split = (list: string): string[] => list.split(',').map(id => id.trim())
  const protocols = given.flatMap(split)
  const wrong = given.find(list => !split(list).every(id => /^\/[!-~]{1,255}$/.test(id)))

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

  const addresses: GivenAddress[] = []

  for (const operand of operands) {
    for (const address of operand === '-' ? addressesInInput(await readInput(terminal)) : addressesInOperand(operand)) {
      if (addresses.push(address) > MAX_ADDRESSES) {
        throw new Error(`the list is past the limit of ${MAX_ADDRESSES.toLocaleString('en')} addresses: split it over several runs`)
      }
    }
  }

  if (addresses.length === 0) {
    throw new Error(`no address is given: ${quote(operands.join(' '))} holds none`)
  }

  return addresses
}

/** A list that the shell has split may leave a bracket or a comma as an argument of its own. */
function addressesInOperand (operand: string): GivenAddress[] {
  if (operand.trim() === '') {
    throw new Error('an argument is empty, where an address should be')
  }

  return splitWrappedAddresses(operand).map(text => ({ text, label: () => quotePart(text, operand) }))
}

function * addressesInInput (input: string): Generator<GivenAddress> {
  let isEmpty = true

  for (const { 0: line, index } of linesOf(input)) {
    for (const text of splitAddresses(line)) {
      isEmpty = false
      yield { text, label: () => `line ${lineNumberAt(input, index)} of standard input: ${quotePart(text, line)}` }
    }
  }

  if (isEmpty) {
    throw new Error('standard input holds no address')
  }
}

async function readInput (terminal: Terminal): Promise<string> {
  const chunks = []
  let length = 0

  for await (const chunk of terminal.input()) {
    chunks.push(chunk)

    if ((length += chunk.length) > MAX_INPUT_BYTES) {
      throw new Error(`standard input is past the limit of ${MAX_INPUT_BYTES / 1e6} MB`)
    }
  }

  // Unlike TextDecoder, this follows a byte-order mark, and `>` in Windows PowerShell writes UTF-16 with one.
  return legacyHookDecode(Buffer.concat(chunks))
}

function lineNumberAt (input: string, index: number): number {
  const ends = /\r\n?|\n/g
  let number = 1

  while (ends.test(input) && ends.lastIndex <= index) {
    number++
  }

  return number
}

/** The user knows what they typed, and may not recognise the part that was cut from it. */
function quotePart (part: string, whole: string): string {
  return part === whole.trim() ? quote(part) : `in ${quote(whole.trim())}, ${quote(part, MAX_CUT_LENGTH)}`
}

/** All of `text`, unless it is long or is mostly not text. An escape is several times as long as its character. */
export function quote (text: string, most = MAX_WHOLE_LENGTH): string {
  const shown = printable(text.slice(0, most + 1))
  const isWhole = shown.length <= MAX_CUT_LENGTH || shown.length <= Math.min(most, 2 * text.length)

  return isWhole ? `"${shown}"` : `"${shown.slice(0, MAX_CUT_LENGTH)}..."`
}
