import { reader, writer } from 'protons-runtime'
import { MalformedMessageError } from '../noise/errors.ts'

/** `NoiseHandshakePayload` with its `NoiseExtensions` laid flat. Strings stay as the bytes that were sent. */
export interface HandshakePayload {
  identityKey: Uint8Array
  identitySig: Uint8Array
  webtransportCerthashes: Uint8Array[]
  streamMuxers: Uint8Array[]
  securityProtocols: Uint8Array[]
  transcriptSig?: Uint8Array
}

const LENGTH_DELIMITED = 2
const START_GROUP = 3
const END_GROUP = 4

type Field = [number: number, value: Uint8Array]

export function encodePayload (payload: HandshakePayload): Uint8Array {
  const extensions: Field[] = [
    ...payload.webtransportCerthashes.map((value): Field => [1, value]),
    ...payload.streamMuxers.map((value): Field => [2, value]),
    ...payload.securityProtocols.map((value): Field => [4, value])
  ]

  if (payload.transcriptSig != null) {
    extensions.push([5, payload.transcriptSig])
  }

  const fields: Field[] = [[1, payload.identityKey], [2, payload.identitySig]]

  return writeFields(extensions.length === 0 ? fields : [...fields, [4, writeFields(extensions)]])
}

/** As protobuf has it, the last of a repeated single field wins, and repeated messages merge. */
export function decodePayload (bytes: Uint8Array): HandshakePayload {
  const fields = readFields(bytes, [1, 2, 4])
  const extensions = valuesOf(fields, 4).flatMap(message => readFields(message, [1, 2, 4, 5]))
  const identityKey = valuesOf(fields, 1).pop()
  const identitySig = valuesOf(fields, 2).pop()

  if (identityKey == null || identitySig == null) {
    throw new MalformedMessageError(`the peer's payload has no ${identityKey == null ? 'identity key' : 'identity signature'}`)
  }

  return {
    identityKey,
    identitySig,
    webtransportCerthashes: valuesOf(extensions, 1),
    streamMuxers: valuesOf(extensions, 2),
    securityProtocols: valuesOf(extensions, 4),
    transcriptSig: valuesOf(extensions, 5).pop()
  }
}

let decoder: TextDecoder | undefined

export function decodeStrings (values: Uint8Array[], field: string): string[] {
  // Keeping a byte-order mark means that two ids are equal only if their bytes are.
  const utf8 = decoder ??= new TextDecoder('utf-8', { fatal: true, ignoreBOM: true })

  try {
    return values.map(value => utf8.decode(value))
  } catch {
    throw new MalformedMessageError(`the peer's ${field} are not UTF-8`)
  }
}

/** A peer's strings as they may go into a message or a log: few, short and printable. */
export function quoteList (values: readonly string[]): string {
  const shown = values.slice(0, 8).map(value => value.slice(0, 64).replace(/[^ -~]/g, '?'))

  return `[${shown.join(', ')}${values.length > shown.length ? ', ...' : ''}]`
}

function writeFields (fields: Field[]): Uint8Array {
  const output = writer()

  for (const [number, value] of fields) {
    output.uint32(number << 3 | LENGTH_DELIMITED).bytes(value as Uint8Array<ArrayBuffer>)
  }

  return output.finish()
}

/** Returns the `known` fields, all of which hold bytes, and skips the others. */
function readFields (bytes: Uint8Array, known: number[]): Field[] {
  const input = reader(bytes)
  const fields: Field[] = []
  const groups: number[] = []

  // `uint32` would wrap a longer varint into a small number.
  function varint (most: number): number {
    // Most are one byte, which needs no bigint.
    const value = bytes[input.pos] < 128 ? bytes[input.pos++] : input.uint64()
    check(value <= most && input.pos <= input.len && bytes[input.pos - 1] < 128)

    return Number(value)
  }

  try {
    while (input.pos < input.len) {
      const tag = varint(0xffff_ffff)
      const number = tag >>> 3
      const type = tag & 7
      const wanted = groups.length === 0 && known.includes(number)

      check(number !== 0 && (!wanted || type === LENGTH_DELIMITED))

      if (type === LENGTH_DELIMITED) {
        const length = varint(bytes.length)
        input.skip(length)

        if (wanted) {
          fields.push([number, bytes.subarray(input.pos - length, input.pos)])
        }
      } else if (type === START_GROUP) {
        groups.push(number)
      } else if (type === END_GROUP) {
        check(groups.pop() === number)
      } else if (type === 0) {
        varint(Infinity)
      } else {
        input.skipType(type)
      }
    }

    check(groups.length === 0)
  } catch {
    throw new MalformedMessageError('the peer\'s payload is not a well-formed NoiseHandshakePayload')
  }

  return fields
}

function valuesOf (fields: Field[], number: number): Uint8Array[] {
  return fields.filter(field => field[0] === number).map(field => field[1])
}

function check (condition: boolean): void {
  if (!condition) {
    throw new RangeError()
  }
}
