// The bytes of the offer and the answer, as section 12 of NOISE_HFS_SPEC.md defines them.
import { MalformedMessageError } from '../errors.ts'
import { concat, utf8 } from '../noise/bytes.ts'

const MAGIC = 'NoiseChannel'

export const VERSION = 1
export const OFFER = 1
export const ANSWER = 2
export const HEADER_LENGTH = MAGIC.length + 2

/** Read as a length, the first two bytes of HTTP, SSH or TLS exceed this. So those protocols are refused at once. */
export const MAX_LENGTH = 4096

/** What each option's value must look like. An option travels as a name, `key=value`, which an end that doesn't know it skips. */
const OPTIONS = {
  window: /^[1-9]\d{0,3}$/,
  flow: /^optional$/,
  from: /^[0-9a-f]{64}$/,
  refused: /^self$/
}

export type Options = Partial<Record<keyof typeof OPTIONS, string>>

export function encode (kind: number, protocols: string[], options: Options = {}): Uint8Array {
  const given = Object.entries(options).filter(([, value]) => value != null)
  const names = [...protocols, ...given.map(([key, value]) => `${key}=${value}`)]

  return concat(utf8(MAGIC), Uint8Array.of(VERSION, kind), ...names.flatMap(name => [Uint8Array.of(name.length), utf8(name)]))
}

export function decodeHeader (message: Uint8Array): { version: number, kind: number, body: Uint8Array } {
  if (String.fromCharCode(...message.subarray(0, MAGIC.length)) !== MAGIC) {
    throw notAChannel(`its first frame does not start with "${MAGIC}"`)
  }

  return { version: message[MAGIC.length], kind: message[MAGIC.length + 1], body: message.subarray(HEADER_LENGTH) }
}

export function decodeBody (body: Uint8Array): { names: string[], options: Options } {
  const names: string[] = []
  const options: Options = {}

  for (let offset = 0; offset < body.length; offset += 1 + body[offset]) {
    const name = String.fromCharCode(...body.subarray(offset + 1, offset + 1 + body[offset]))

    // Names reach error messages, and so logs and terminals.
    if (name.length !== body[offset] || !/^[!-~]+$/.test(name)) {
      throw new MalformedMessageError('the peer sent a protocol name that is empty, cut short or not printable ASCII')
    }

    const key = (Object.keys(OPTIONS) as Array<keyof Options>).find(key => name.startsWith(`${key}=`))

    if (key == null) {
      names.push(name)
      continue
    }

    const value = name.slice(key.length + 1)

    if (options[key] != null || !OPTIONS[key].test(value)) {
      throw new MalformedMessageError(`the peer sent the option "${key}" twice, or with a wrong value`)
    }

    options[key] = value
  }

  return { names, options }
}

export function notAChannel (evidence: string): Error {
  return new MalformedMessageError(`the other end is not a Noise channel: ${evidence}`)
}
