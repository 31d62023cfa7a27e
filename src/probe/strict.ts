// `--strict`: whether a peer that has passed so far refuses every classical connection.
import { TLS_PROTOCOL } from '../libp2p/protocols.ts'
import { ask, failureReason, noAnswer } from './ask.ts'
import { hangUp } from './dial.ts'
import { everyHandshake, isClassical, isPostQuantum } from './findings.ts'
import { RefusalError } from './handshake.ts'
import { listProtocols } from './list-protocols.ts'
import { waitToRetry } from './pacer.ts'
import { KNOWN_PROTOCOLS, RETIRED_PROTOCOLS } from './protocols.ts'
import type { Findings, StrictFindings } from './findings.ts'
import type { Handshake } from './handshake.ts'
import type { Survey, SurveyInit } from './survey.ts'

const MAX_LISTED_PROTOCOLS = 16
const PLAIN_ID = /^[!-~]{1,64}$/

/** Never rejects. `control` is a post-quantum handshake that the peer has completed. */
export async function checkRefusals (survey: Survey, control: Handshake, init: SurveyInit): Promise<StrictFindings> {
  const strict: StrictFindings = { refused: [], admitted: [], doubts: [] }
  const { findings } = survey

  await askForTheRest(survey, init).catch(err => strict.doubts.push(`its protocols could not be listed: ${err.message}`))

  // TLS is classical or not as the dialer's groups decide.
  const postQuantum = findings.handshakes.filter(isPostQuantum).map(({ protocol }) => protocol).filter(id => id !== TLS_PROTOCOL)

  for (const protocol of [...findings.accepted, ...findings.hungUpOn].filter(id => !postQuantum.includes(id))) {
    try {
      const list = await refuses(protocol, findings, control, init) ? strict.refused : strict.admitted

      list.push(protocol)
    } catch (err) {
      strict.doubts.push(`it was not seen to refuse ${protocol}: ${(err as Error).message}`)
    }
  }

  // A peer that has reached a limit, or has gone down, hangs up on everyone.
  if (strict.refused.length > 0) {
    await repeat(control, init).catch(err => {
      strict.doubts.push(`it hung up on ${strict.refused.join(', ')}, but then a post-quantum connection failed too (${err.message})`)
      strict.refused = []
    })
  }

  return strict
}

/** Asks for the retired ids, and for any that the peer has signed or lists. */
async function askForTheRest (survey: Survey, init: SurveyInit): Promise<void> {
  const { accepted, declined, hungUpOn } = survey.findings
  const signed = everyHandshake(survey.findings).flatMap(({ signedProtocols }) => signedProtocols ?? [])
  const answered = [...accepted, ...declined, ...hungUpOn]
  const named = [...new Set([...signed, ...await listProtocols(init)])].filter(id => !answered.includes(id))

  if (named.length > MAX_LISTED_PROTOCOLS || !named.every(id => PLAIN_ID.test(id))) {
    throw new Error(`it names more than ${MAX_LISTED_PROTOCOLS} others, or one that is no short and printable id`)
  }

  await survey.askFor([...new Set([...named, ...RETIRED_PROTOCOLS])].filter(id => !answered.includes(id)))
}

/** One hang-up may be an accident or a rate limit. So it takes two, with a pause between them. */
async function refuses (protocol: string, findings: Findings, control: Handshake, init: SurveyInit): Promise<boolean> {
  if (findings.handshakes.some(handshake => handshake.protocol === protocol && isClassical(handshake))) {
    return false
  }

  const refusal = findings.failures.find(failure => failure.protocol === protocol)?.refusal
  const hasHungUp = refusal != null || findings.hungUpOn.includes(protocol)

  if (refusal?.wasPostQuantum === true) {
    throw new Error('it hung up on post-quantum TLS too, so it may refuse only the probe\'s certificate. Check both clocks')
  }

  if (!hasHungUp && !await refusesOnce(protocol, control, init)) {
    return false
  }

  await waitToRetry()

  return refusesOnce(protocol, control, init)
}

/** Rejects if the connection ends in neither a refusal nor a handshake. */
async function refusesOnce (protocol: string, control: Handshake, { route, handshakers, milliseconds }: SurveyInit): Promise<boolean> {
  const handshaker = handshakers.classical(protocol)
  const privateKey = route.identities.classical

  if (handshaker == null) {
    throw new Error(handshakers.tlsLimit)
  }

  const { connection, signal, answer } = await ask(route, [protocol])

  if (answer.outcome !== 'accepted') {
    hangUp(connection)

    if (answer.outcome === 'hung up') {
      return true
    }

    throw new Error(answer.outcome === 'silent' ? noAnswer(milliseconds) : 'it declined this time, so several nodes may share the address')
  }

  try {
    await handshaker(connection, { privateKey, signal })

    return false
  } catch (err) {
    // Under another id Noise is only a guess, and a peer hangs up on a message that it can't read.
    if (!KNOWN_PROTOCOLS.includes(protocol) && (err as RefusalError).handshake == null) {
      throw new Error('the probe can\'t run that protocol')
    }

    if (!(err instanceof RefusalError)) {
      throw new Error(failureReason(protocol, err as Error, milliseconds))
    }

    expectPeer(err.handshake ?? control, control)

    return true
  } finally {
    hangUp(connection)
  }
}

async function repeat (control: Handshake, { route, handshakers, milliseconds }: SurveyInit): Promise<void> {
  const { protocol } = control
  const privateKey = route.identities.strong
  const { connection, signal, answer } = await ask(route, [protocol])

  try {
    const handshake = answer.outcome === 'accepted' ? await handshakers.strong(protocol)?.(connection, { privateKey, signal }) : undefined

    if (handshake == null) {
      throw new Error(`it did not accept ${protocol} again`)
    }

    expectPeer(handshake, control)
  } catch (err) {
    throw new Error(failureReason(protocol, err as Error, milliseconds))
  } finally {
    hangUp(connection)
  }
}

function expectPeer ({ peerId }: Handshake, control: Handshake): void {
  if (!peerId.equals(control.peerId)) {
    throw new Error(`another peer answered, ${peerId}`)
  }
}
