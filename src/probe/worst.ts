import { CONNECTION_REFUSED } from './dial.ts'
import type { ProbeResult } from './result.ts'

export interface ResultAt {
  ip: string | undefined
  result: ProbeResult
}

/** A dialer may reach any address of a host name, so the name gets the worst of their results. */
export function worstOf (all: ResultAt[]): ProbeResult {
  if (all.length === 1) {
    return all[0].result
  }

  // Many names, such as localhost, have both IP families for a node that listens on one. Nobody connects on the other.
  const inUse = new Set(all.filter(({ result }) => result.error !== CONNECTION_REFUSED).map(familyOf))
  const judged = all.filter(at => inUse.size === 0 || inUse.has(familyOf(at)))
  const { ip, result } = judged.reduce((worst, at) => badnessOf(at.result) > badnessOf(worst.result) ? at : worst)

  if (result.postQuantum || judged.length === 1) {
    return result
  }

  const failed = judged.filter(({ result }) => !result.postQuantum).length
  const families = inUse.size > 1 ? ' /dns4 or /dns6 takes one IP family alone.' : ''

  return { ...result, warnings: [...result.warnings, `${failed} of the name's ${judged.length} addresses did not pass.${families} This is the result of ${ip}`] }
}

function familyOf ({ ip = '' }: ResultAt): number {
  return ip.includes(':') ? 6 : 4
}

function badnessOf ({ postQuantum, unverified, error }: ProbeResult): number {
  return [postQuantum, unverified != null, error == null, true].indexOf(true)
}
