// The offer and the answer: which protocol runs, and whether with flow control.
import { AuthenticationError, InvalidConfigError, MalformedMessageError, NegotiationError } from '../errors.ts'
import { toFrame } from '../framing/frame.ts'
import { isSocket } from '../framing/socket-memory.ts'
import { concat } from '../noise/bytes.ts'
import { hasToken } from '../noise/patterns/pattern.ts'
import { windowOf } from './credit.ts'
import { ANSWER, HEADER_LENGTH, MAX_LENGTH, OFFER, VERSION, decodeBody, decodeHeader, encode, notAChannel } from './hello.ts'
import { CONNECTED_TO_ITSELF, hasOnlyPsk, isOwnMark, newMark } from './reflection.ts'
import type { Windows } from './credit.ts'
import type { Options } from './hello.ts'
import type { ChannelInit, ChannelProtocol } from './init.ts'
import type { StreamWire } from './stream-wire.ts'

/** How many of the peer's names an error quotes. */
const MAX_QUOTED = 4

export interface Choice {
  /** This end's entries for the chosen protocol. Only a responder can have several. */
  candidates: ChannelProtocol[]

  /** It is `undefined` if the channel has no flow control. */
  windows: Windows | undefined

  /** Both frames as they went over the wire, for the prologue. */
  transcript: Uint8Array

  /** Whether the offer came from this process, or from an end with this `endName`. Only a responder can tell. */
  hasOwnMark?: boolean
}

/** The initiator's side. */
export async function offerProtocols (wire: StreamWire, { protocols, endName }: ChannelInit): Promise<Choice> {
  const names = protocols.map(({ suite }) => suite.name)
  const window = windowOf(wire.stream)
  const offer = encode(OFFER, names, {
    window: String(window),
    flow: isSocket(wire.stream.socket) ? 'optional' : undefined,
    from: protocols.some(({ suite }) => hasToken(suite.pattern, 'psk')) ? newMark(endName) : undefined
  })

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

  const { names: chosen, options } = decodeBody(body)
  const candidates = protocols.filter(({ suite }) => suite.name === chosen[0])

  if (kind === ANSWER && chosen.length === 0) {
    throw options.refused == null
      ? new NegotiationError(`the peer speaks none of ${names.join(', ')}`)
      : new AuthenticationError(`the peer says that ${CONNECTED_TO_ITSELF}`)
  }

  if (kind !== ANSWER || chosen.length > 1 || candidates.length === 0) {
    throw new MalformedMessageError("the peer's answer is not one of the protocols that were offered")
  }

  return {
    candidates,
    windows: options.window == null ? undefined : { own: window, peer: Number(options.window) },
    transcript: concat(toFrame(offer), toFrame(answer))
  }
}

/** The responder's side. */
export async function answerOffer (wire: StreamWire, { protocols, endName }: ChannelInit): Promise<Choice> {
  const offer = await read(wire, 'before the peer made an offer')
  const { version, kind, body } = decodeHeader(offer)

  if (kind !== OFFER) {
    throw new MalformedMessageError("the peer's first frame is not an offer")
  }

  if (version !== VERSION) {
    return refuse(wire, wrongVersion(version))
  }

  const { names, options } = decodeBody(body)
  const served = new Set(protocols.map(({ suite }) => suite.name))
  const chosen = names.find(name => served.has(name))
  const candidates = protocols.filter(({ suite }) => suite.name === chosen)

  if (names.length === 0) {
    throw new MalformedMessageError("the peer's offer is empty")
  }

  if (chosen == null) {
    const more = names.length > MAX_QUOTED ? ` and ${names.length - MAX_QUOTED} more` : ''

    return refuse(wire, new NegotiationError(
      `the peer offered ${names.slice(0, MAX_QUOTED).join(', ')}${more}, and this end speaks ${[...served].join(', ')}`
    ))
  }

  const hasOwnMark = options.from != null && isOwnMark(endName, options.from)

  if (hasOwnMark && hasOnlyPsk(candidates[0].suite)) {
    return refuse(wire, new AuthenticationError(CONNECTED_TO_ITSELF), { refused: 'self' })
  }

  // Between two sockets the system slows the writer, with a window that suits the path.
  const isUnneeded = options.flow === 'optional' && isSocket(wire.stream.socket)
  const windows = options.window == null || isUnneeded ? undefined : { own: windowOf(wire.stream), peer: Number(options.window) }
  const answer = toFrame(encode(ANSWER, [chosen], { window: windows?.own.toString() }))
  const transcript = concat(toFrame(offer), answer)
  await wire.write(answer)

  return { candidates, windows, transcript, hasOwnMark }
}

async function read (wire: StreamWire, ifMissing: string): Promise<Uint8Array> {
  try {
    return await wire.read({ least: HEADER_LENGTH, most: MAX_LENGTH, ifMissing })
  } catch (err) {
    throw err instanceof MalformedMessageError ? notAChannel(err.message) : err
  }
}

async function refuse (wire: StreamWire, reason: Error, options?: Options): Promise<never> {
  // The reason stands even if the peer has gone.
  await wire.write(toFrame(encode(ANSWER, [], options))).catch(() => {})

  throw reason
}

function wrongVersion (version: number): Error {
  return new NegotiationError(`the peer speaks version ${version} of the channel format, and this end version ${VERSION}`)
}
