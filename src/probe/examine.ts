import { lookUp } from './dial.ts'
import { isPostQuantum, noFindings } from './findings.ts'
import { directRoute } from './route.ts'
import { checkRefusals } from './strict.ts'
import { Survey, inSurveyOrder } from './survey.ts'
import type { Address, Circuit } from './address.ts'
import type { Findings } from './findings.ts'
import type { Handshakers } from './handshakers.ts'
import type { Route, RouteInit } from './route.ts'

export interface ExamineInit extends RouteInit {
  handshakers: Handshakers

  /** Ids to ask for besides the known ones. */
  protocols: string[]
  strict: boolean
}

/** One of the listeners that an address leads to. */
export interface Listener {
  ip?: string
  findings: Findings
}

/** Never rejects. A host name leads to a listener at each of its IP addresses. */
export async function examine ({ endpoint, circuit, obstacle }: Address, init: ExamineInit): Promise<Listener[]> {
  try {
    if (circuit != null) {
      return [{ findings: await examineRelayed(circuit, init) }]
    }

    if (endpoint == null) {
      return [{ findings: noFindings(`not dialed: ${obstacle}`) }]
    }

    const ips = await lookUp(endpoint, init.milliseconds)

    return await Promise.all(ips.map(async ip => ({ ip, findings: await examineOn(directRoute(endpoint, ip, init), init) })))
  } catch (err) {
    return [{ findings: noFindings((err as Error).message) }]
  }
}

async function examineRelayed (circuit: Circuit, init: ExamineInit): Promise<Findings> {
  const { relayedRoute } = await import('./relayed-route.ts')
  const route = await relayedRoute(circuit, init.handshakers, init)

  try {
    return { ...await examineOn(route, init), note: route.note }
  } finally {
    route.close()
  }
}

async function examineOn (route: Route, { handshakers, milliseconds, protocols, strict }: ExamineInit): Promise<Findings> {
  const init = { route, handshakers, milliseconds }
  const survey = new Survey(init)
  const { findings } = survey

  await survey.askFor(inSurveyOrder(protocols))

  const control = findings.handshakes.find(isPostQuantum)

  if (strict && control != null && findings.interruption == null) {
    findings.strict = await checkRefusals(survey, control, init)
  }

  return findings
}
