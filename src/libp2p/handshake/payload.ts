import { reader, writer } from 'protons-runtime'
import { MalformedMessageError } from '../../errors.ts'
import { concatAll } from '../../noise/bytes.ts'
import { printable } from '../../options/warn.ts'
import { expectEncoding } from './key-encoding.ts'

/** A protobuf field that holds bytes. A string stays as the bytes that were sent. */
export type Field = [number: number, value: Uint8Array]

/** `NoiseHandshakePayload`. */
export interface HandshakePayload {
  identityKey: Uint8Array
  identitySig: Uint8Array

  /** The fields of its `NoiseExtensions`, known or not. */
  extensions: Field[]
}

/** The most fields in a payload, at every depth together, known or not. A real one has about ten. */
const MAX_FIELDS = 256

const IDENTITY_KEY = 1
const IDENTITY_SIG = 2
const EXTENSIONS = 4

const VARINT = 0
const LENGTH_DELIMITED = 2
const START_GROUP = 3
const END_GROUP = 4

/** Fields go in the order of their numbers, as other implementations write them. */
export function encodePayload ({ identityKey, identitySig, extensions }: HandshakePayload): Uint8Array {
  const fields: Field[] = [[IDENTITY_KEY, identityKey], [IDENTITY_SIG, identitySig]]

  if (extensions.length > 0) {
    fields.push([EXTENSIONS, writeFields([...extensions].sort(([one], [other]) => one - other))])
  }

  return writeFields(fields)
}

/** As in protobuf, the last value wins if a single field occurs twice, and two copies of a message are merged. */
export function decodePayload (bytes: Uint8Array): HandshakePayload {
  const budget = { fields: MAX_FIELDS }
  const fields = readFields(bytes, budget)
  const extensions: Field[] = []
  const identityKey = valuesOf(fields, IDENTITY_KEY).pop()
  const identitySig = valuesOf(fields, IDENTITY_SIG).pop()

  for (const message of valuesOf(fields, EXTENSIONS)) {
    extensions.push(...readFields(message, budget))
  }

  if (identityKey == null || identitySig == null) {
    throw new MalformedMessageError(`the peer's payload has no ${identityKey == null ? 'identity key' : 'identity signature'}`)
  }

  return { identityKey, identitySig, extensions }
}

export function fieldsOf (number: number, values: Uint8Array[]): Field[] {
  return values.map(value => [number, value])
}

export function valuesOf (fields: Field[], number: number): Uint8Array[] {
  return fields.filter(field => field[0] === number).map(field => field[1])
}

/** What isn't UTF-8 is replaced, and a byte-order mark is kept. React Native's decoder has no `fatal` option. */
export function decodeStrings (values: Uint8Array[]): string[] {
  return values.map(value => new TextDecoder('utf-8', { ignoreBOM: true }).decode(value))
}

/** Makes a peer's strings safe for a message or a log: few, short and printable. */
export function quoteList (values: readonly string[]): string {
  const shown = values.slice(0, 8).map(value => printable(value))

  return `[${shown.join(', ')}${values.length > shown.length ? ', ...' : ''}]`
}

function writeFields (fields: Field[]): Uint8Array {
  const parts: Uint8Array[] = []

  // The writer's buffer is shared by the whole process, so only tags and lengths go through it.
  for (const [number, value] of fields) {
    parts.push(writer().uint32(number << 3 | LENGTH_DELIMITED).uint32(value.length).finish(), value)
  }

  return concatAll(parts)
}

/**
 * Returns the fields that hold bytes, as all of ours do. One of another wire type is skipped
 * whatever its number, since another implementation may use an unregistered number in its own way.
 */
function readFields (bytes: Uint8Array, budget: { fields: number }): Field[] {
  const input = reader(bytes)
  const fields: Field[] = []
  const groups: number[] = []

  // `uint32` would wrap a longer varint into a small number.
  function varint (most: number): number {
    // Most are one byte, which needs no bigint.
    const value = bytes[input.pos] < 128 ? bytes[input.pos++] : input.uint64()
    expectEncoding(value <= most && input.pos <= input.len && bytes[input.pos - 1] < 128)

    return Number(value)
  }

  try {
    while (input.pos < input.len && --budget.fields >= 0) {
      const tag = varint(0xffff_ffff)
      const number = tag >>> 3
      const type = tag & 7

      expectEncoding(number !== 0)

      if (type === LENGTH_DELIMITED) {
        const length = varint(bytes.length)
        input.skip(length)

        if (groups.length === 0) {
          fields.push([number, bytes.subarray(input.pos - length, input.pos)])
        }
      } else if (type === START_GROUP) {
        groups.push(number)
      } else if (type === END_GROUP) {
        expectEncoding(groups.pop() === number)
      } else if (type === VARINT) {
        varint(Infinity)
      } else {
        input.skipType(type)
      }
    }

    expectEncoding(groups.length === 0 || budget.fields < 0)
  } catch {
    throw new MalformedMessageError('the peer\'s payload is not a well-formed NoiseHandshakePayload')
  }

  if (budget.fields < 0) {
    throw new MalformedMessageError(`the peer's payload is past the limit of ${MAX_FIELDS} fields`)
  }

  return fields
}
