// The offer and the answer, as docs/channels.md defines them under "Wire format".
import { InvalidConfigError, MalformedMessageError, NegotiationError } from '../errors.ts'
import { toFrame } from '../framing/frame.ts'
import { concat, utf8 } from '../noise/bytes.ts'
import type { ChannelProtocol } from './config.ts'
import type { StreamWire } from './stream-wire.ts'

const MAGIC = 'NoiseChannel'
const VERSION = 1
const OFFER = 1
const ANSWER = 2
const HEADER_LENGTH = MAGIC.length + 2

/** Less than the first two bytes of HTTP, SSH or TLS announce, so those are refused at once. */
const MAX_LENGTH = 4096

/** How many of the peer's names an error quotes. */
const MAX_QUOTED = 4

export interface Choice {
  protocol: ChannelProtocol

  /** Both frames as they went over the wire, for the prologue. */
  transcript: Uint8Array
}

/** The initiator's side. */
export async function offerProtocols (wire: StreamWire, protocols: readonly ChannelProtocol[]): Promise<Choice> {
  const names = protocols.map(({ suite }) => suite.name)
  const offer = encode(OFFER, names)

  if (offer.length > MAX_LENGTH) {
    throw new InvalidConfigError(`an offer has at most ${MAX_LENGTH} bytes, and these ${names.length} protocols take ${offer.length}`)
  }

  // Over a stream with no buffer, two ends that both dial would wait on their writes for ever.
  const [answer] = await Promise.all([read(wire, 'before the peer answered the offer'), wire.write(toFrame(offer))])
  const { version, kind, body } = decodeHeader(answer)

  if (kind === OFFER) {
    throw new NegotiationError('both ends dialled: one must call connect() and the other accept()')
  }

  if (version !== VERSION) {
    throw wrongVersion(version)
  }

  const chosen = decodeNames(body)
  const protocol = protocols.find(({ suite }) => suite.name === chosen[0])

  if (kind === ANSWER && chosen.length === 0) {
    throw new NegotiationError(`the peer speaks none of ${names.join(', ')}`)
  }

  if (kind !== ANSWER || chosen.length > 1 || protocol == null) {
    throw new MalformedMessageError("the peer's answer is not one of the protocols that were offered")
  }

  return { protocol, transcript: concat(toFrame(offer), toFrame(answer)) }
}

/** The responder's side. */
export async function answerOffer (wire: StreamWire, protocols: readonly ChannelProtocol[]): Promise<Choice> {
  const offer = await read(wire, 'before the peer made an offer')
  const { version, kind, body } = decodeHeader(offer)

  if (kind !== OFFER) {
    throw new MalformedMessageError("the peer's first frame is not an offer")
  }

  if (version !== VERSION) {
    return refuse(wire, wrongVersion(version))
  }

  const names = decodeNames(body)
  const served = new Map(protocols.map(protocol => [protocol.suite.name, protocol]))
  const protocol = served.get(names.find(name => served.has(name)) ?? '')

  if (names.length === 0) {
    throw new MalformedMessageError("the peer's offer is empty")
  }

  if (protocol == null) {
    const more = names.length > MAX_QUOTED ? ` and ${names.length - MAX_QUOTED} more` : ''

    return refuse(wire, new NegotiationError(
      `the peer offered ${names.slice(0, MAX_QUOTED).join(', ')}${more}, and this end speaks ${[...served.keys()].join(', ')}`
    ))
  }

  const answer = toFrame(encode(ANSWER, [protocol.suite.name]))
  const transcript = concat(toFrame(offer), answer)
  await wire.write(answer)

  return { protocol, transcript }
}

async function read (wire: StreamWire, ifMissing: string): Promise<Uint8Array> {
  try {
    return await wire.read({ least: HEADER_LENGTH, most: MAX_LENGTH, ifMissing })
  } catch (err) {
    throw err instanceof MalformedMessageError ? notAChannel(err.message) : err
  }
}

async function refuse (wire: StreamWire, reason: Error): Promise<never> {
  // The reason stands even if the peer has gone.
  await wire.write(toFrame(encode(ANSWER, []))).catch(() => {})

  throw reason
}

function encode (kind: number, names: string[]): Uint8Array {
  return concat(utf8(MAGIC), Uint8Array.of(VERSION, kind), ...names.flatMap(name => [Uint8Array.of(name.length), utf8(name)]))
}

function decodeHeader (message: Uint8Array): { version: number, kind: number, body: Uint8Array } {
  if (String.fromCharCode(...message.subarray(0, MAGIC.length)) !== MAGIC) {
    throw notAChannel(`its first frame does not start with "${MAGIC}"`)
  }

  return { version: message[MAGIC.length], kind: message[MAGIC.length + 1], body: message.subarray(HEADER_LENGTH) }
}

function decodeNames (body: Uint8Array): string[] {
  const names: string[] = []

  for (let offset = 0; offset < body.length; offset += 1 + body[offset]) {
    const name = String.fromCharCode(...body.subarray(offset + 1, offset + 1 + body[offset]))

    // Names reach error messages, and so logs and terminals.
    if (name.length !== body[offset] || !/^[!-~]+$/.test(name)) {
      throw new MalformedMessageError('the peer sent a protocol name that is empty, cut short or not printable ASCII')
    }

    names.push(name)
  }

  return names
}

function notAChannel (evidence: string): Error {
  return new MalformedMessageError(`the other end is not a Noise channel: ${evidence}`)
}

function wrongVersion (version: number): Error {
  return new NegotiationError(`the peer speaks version ${version} of the channel format, and this end version ${VERSION}`)
}
