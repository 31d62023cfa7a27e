import { bytesToHex, hexToBytes } from '@noble/hashes/utils.js'
import { ROLES } from '../noise/patterns/pattern.ts'
import { withPattern } from './protocol.ts'
import type { Role } from '../noise/patterns/pattern.ts'
import type { KeyName } from '../noise/tokens.ts'

/** A file or a vector is not in the format. */
export class VectorFormatError extends Error {
  override readonly name = 'VectorFormatError'
}

const SINGLE_FIELDS = ['prologue', 'static', 'remote_static', 'ephemeral', 'kem_ephemeral'] as const
const LIST_FIELDS = ['psks', 'kem_coins'] as const

/** No pattern needs this many. A file can list millions of empty items, whose arrays would fill the heap. */
const MAX_LIST_ITEMS = 255

export type InputField = typeof SINGLE_FIELDS[number] | typeof LIST_FIELDS[number]

/** The field that holds the secret of each of a party's keys. */
export const KEY_FIELDS = { s: 'static', e: 'ephemeral', e1: 'kem_ephemeral' } as const satisfies Record<KeyName, InputField>

/** One party's fields, without their `init_` or `resp_`. */
export type Inputs = Partial<
  Record<typeof SINGLE_FIELDS[number], Uint8Array> & Record<typeof LIST_FIELDS[number], Uint8Array[]>
>

export interface VectorMessage {
  payload: Uint8Array
  ciphertext: Uint8Array
}

export interface Vector {
  protocolName: string

  /** In a fallback vector, the pattern of the first message. */
  attempt?: string
  inputs: Record<Role, Inputs>
  handshakeHash?: Uint8Array
  messages: VectorMessage[]
}

type Fields = Record<string, unknown>

const VECTOR_FIELDS = [
  'protocol_name', 'handshake_hash', 'messages',
  // noise-c's
  'name', 'pattern', 'dh', 'cipher', 'hash', 'fallback', 'fallback_pattern'
]

/** Fields, without their `init_` or `resp_`, that revision 34 has no use for. */
const OLDER_FIELDS = {
  psk: 'Revision 34 takes a list, in init_psks and resp_psks',
  ssk: 'Revision 34 has no secondary symmetric key',
  hybrid_ephemeral: 'The hfs modifier now takes a KEM, such as ML-KEM'
}

/** Enough of a text from a file or an argument to recognise it. */
export function quote (text: string): string {
  return text.length > 40 ? `${JSON.stringify(text.slice(0, 40))}...` : JSON.stringify(text)
}

export function fieldName (party: Role, field: InputField): string {
  return `${party.slice(0, 4)}_${field}`
}

/** The entries of a parsed file, which are not yet checked. */
export function vectorsOf (json: unknown): unknown[] {
  if (Array.isArray(json)) {
    throw new VectorFormatError('the list must be inside an object: write { "vectors": [...] }')
  }

  const vectors = list(object(json, 'a vector file', ['vectors']).vectors, '"vectors"')

  if (vectors.length === 0) {
    throw new VectorFormatError('"vectors" is empty, so there is nothing to verify')
  }

  return vectors
}

/** The name that an entry gives itself, whatever else is wrong with it. */
export function nameOf (json: unknown): string | undefined {
  const { name, protocol_name: protocolName = name } = (json ?? {}) as Fields

  return typeof protocolName === 'string' ? protocolName : undefined
}

/** Checks and decodes one entry of a file's `vectors`. An unknown field is refused, since it may be a misspelled check. */
export function decodeVector (json: unknown): Vector {
  refuseOlderRevision(json)

  const inputFields = ROLES.flatMap(party => [...SINGLE_FIELDS, ...LIST_FIELDS].map(field => fieldName(party, field)))
  const fields = object(json, 'a vector', [...VECTOR_FIELDS, ...inputFields])

  return {
    ...decodeNames(fields),
    inputs: { initiator: decodeInputs(fields, 'initiator'), responder: decodeInputs(fields, 'responder') },
    handshakeHash: optional(fields, 'handshake_hash', bytes),
    messages: list(fields.messages, 'messages').map((entry, index) => {
      const { payload, ciphertext } = object(entry, `message ${index + 1}`, ['payload', 'ciphertext'])

      return {
        payload: bytes(payload, `the payload of message ${index + 1}`),
        ciphertext: bytes(ciphertext, `the ciphertext of message ${index + 1}`)
      }
    })
  }
}

/** The vector as `JSON.stringify` takes it, which leaves out what is `undefined`. */
export function encodeVector ({ protocolName, attempt, inputs, handshakeHash, messages }: Vector): Fields {
  const hex = (value?: Uint8Array): string | undefined => value == null ? undefined : bytesToHex(value)

  return {
    protocol_name: protocolName,
    ...(attempt == null ? {} : { fallback: true, pattern: attempt }),
    ...Object.fromEntries(ROLES.flatMap(party => [
      ...SINGLE_FIELDS.map(field => [fieldName(party, field), hex(inputs[party][field])]),
      ...LIST_FIELDS.map(field => [fieldName(party, field), inputs[party][field]?.map(hex)])
    ])),
    handshake_hash: hex(handshakeHash),
    messages: messages.map(({ payload, ciphertext }) => ({ payload: hex(payload), ciphertext: hex(ciphertext) }))
  }
}

/** noise-c's files have vectors of protocols that Noise has since replaced. Their fields are no misspellings. */
function refuseOlderRevision (json: unknown): void {
  if (nameOf(json)?.startsWith('NoisePSK_') === true) {
    throw new VectorFormatError(
      'NoisePSK_ is of an older revision of Noise. Revision 34 has psk modifiers instead, as in Noise_XXpsk3'
    )
  }

  for (const [field, advice] of Object.entries(OLDER_FIELDS)) {
    const found = [`init_${field}`, `resp_${field}`].find(prefixed => prefixed in Object(json))

    if (found != null) {
      throw new VectorFormatError(`${found} is of an older revision of Noise. ${advice}`)
    }
  }
}

function decodeNames (fields: Fields): Pick<Vector, 'protocolName' | 'attempt'> {
  // Beside `protocol_name`, `name` is only a label.
  const label = optional(fields, 'name', text)
  const name = shortName('protocol_name' in fields ? fields.protocol_name : label, 'protocol_name')
  const [, pattern = '', dh, cipher, hash] = name.split('_')
  const successor = optional(fields, 'fallback_pattern', shortName)
  const fallback = optional(fields, 'fallback', flag)
  const namesSuccessor = pattern.includes('fallback')
  const parts = { dh, cipher, hash, [namesSuccessor ? 'fallback_pattern' : 'pattern']: pattern }

  for (const [field, part] of Object.entries(parts)) {
    if (field in fields && text(fields[field], field) !== part) {
      throw new VectorFormatError(`${field} is ${quote(String(fields[field]))}, which is not what the protocol name says`)
    }
  }

  if (fallback !== true && (namesSuccessor || successor != null)) {
    throw new VectorFormatError('a fallback vector needs "fallback": true, and starts with the message that is fallen back from')
  }

  // A fallback vector is named after either of its two patterns.
  if (fallback === true && !namesSuccessor) {
    return { protocolName: withPattern(name, successor ?? 'XXfallback'), attempt: pattern }
  }

  return { protocolName: name, attempt: namesSuccessor ? optional(fields, 'pattern', shortName) : undefined }
}

function decodeInputs (fields: Fields, party: Role): Inputs {
  const byteList = (value: unknown, what: string): Uint8Array[] => {
    const items = list(value, what)

    if (items.length > MAX_LIST_ITEMS) {
      throw new VectorFormatError(`${what} lists ${items.length} items, and the limit is ${MAX_LIST_ITEMS}`)
    }

    return items.map((item, index) => bytes(item, `item ${index + 1} of ${what}`))
  }

  return Object.fromEntries([
    ...SINGLE_FIELDS.map(field => [field, optional(fields, fieldName(party, field), bytes)]),
    ...LIST_FIELDS.map(field => [field, optional(fields, fieldName(party, field), byteList)])
  ])
}

function optional <T> (fields: Fields, field: string, decode: (value: unknown, what: string) => T): T | undefined {
  return fields[field] === undefined ? undefined : decode(fields[field], field)
}

function object (value: unknown, what: string, known: string[]): Fields {
  if (typeof value !== 'object' || value === null || Array.isArray(value)) {
    throw wrongType(value, what, 'an object')
  }

  const unknown = Object.keys(value).find(field => !known.includes(field))

  if (unknown != null) {
    throw new VectorFormatError(`${quote(unknown)} is not a known field of ${what}`)
  }

  return value as Fields
}

function list (value: unknown, what: string): unknown[] {
  if (!Array.isArray(value)) {
    throw wrongType(value, what, 'a list')
  }

  return value
}

function text (value: unknown, what: string): string {
  if (typeof value !== 'string') {
    throw wrongType(value, what, 'a string')
  }

  return value
}

function shortName (value: unknown, what: string): string {
  const name = text(value, what)

  if (name.length > 255) {
    throw new VectorFormatError(`${what} has ${name.length} characters, and Noise allows 255 (8)`)
  }

  if (/^$|\s/.test(name)) {
    throw new VectorFormatError(`${what} ${name === '' ? 'is empty' : 'has white space, which no Noise name has'}`)
  }

  return name
}

function flag (value: unknown, what: string): boolean {
  if (typeof value !== 'boolean') {
    throw wrongType(value, what, 'true or false')
  }

  return value
}

function bytes (value: unknown, what: string): Uint8Array {
  const hex = text(value, what)
  const stray = /[^0-9a-f]/iu.exec(hex)

  if (stray != null) {
    throw new VectorFormatError(`${what} must be hex digits alone, and has ${JSON.stringify(stray[0])} as character ${stray.index + 1}`)
  }

  if (hex.length % 2 !== 0) {
    throw new VectorFormatError(`${what} has an odd number of hex digits`)
  }

  return hexToBytes(hex)
}

function wrongType (value: unknown, what: string, wanted: string): Error {
  if (value === undefined) {
    return new VectorFormatError(`${what} is missing`)
  }

  const kind = Array.isArray(value) ? 'a list' : `${typeof value === 'object' ? 'an' : 'a'} ${typeof value}`

  return new VectorFormatError(`${what} must be ${wanted}, and is ${value === null ? 'null' : kind}`)
}
