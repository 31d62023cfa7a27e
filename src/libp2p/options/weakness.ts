import { TLS_PROTOCOL } from '../protocols.ts'
import { WEAK, strengthOf, strongestFirst } from '../upgrader/dial-order.ts'
import { CLASSICAL_TLS_CURE } from '../upgrader/tls/runtime.ts'
import type { NodeEncrypter, NodePolicy } from '../node-security.ts'

/** Says how a node that has a post-quantum encrypter can still end up classical, or nothing. `encrypters` are in dial order. */
export function findWeakness (encrypters: NodeEncrypter[], policies: NodePolicy[]): string {
  const judged = encrypters.filter(encrypter => !policies.some(policy => policy.vouchesFor(encrypter)))
  const isClosed = policies.some(policy => policy.refusesAllClassical)

  return [findWrongOrder(judged), isClosed ? undefined : findSilentFallback(judged)].filter(fault => fault != null).join('; and ')
}

function findWrongOrder (encrypters: NodeEncrypter[]): string | undefined {
  for (const strong of strongestFirst(encrypters)) {
    const earlier = encrypters.slice(0, encrypters.indexOf(strong))
    const ahead = earlier.filter(other => strengthOf(other) < strengthOf(strong)).map(({ protocol }) => protocol)

    if (ahead.length > 0) {
      return `${ahead.join(' and ')} ${ahead.length === 1 ? 'is' : 'are'} listed before ${strong.protocol}, ` +
        `so a dial can be classical where it could have been post-quantum: remove keepOrder, or list ${strong.protocol} first`
    }
  }
}

/** Finds a classical fallback that can't detect a downgrade. It checks only this node, though a peer's fallback can hide one too. */
function findSilentFallback (encrypters: NodeEncrypter[]): string | undefined {
  const weak = encrypters.filter(encrypter => strengthOf(encrypter) === WEAK)
  const silent = weak.filter(({ own }) => own == null || own.config.binding?.mode === 'off')

  if (weak.length === encrypters.length || silent.length === 0) {
    return undefined
  }

  return `someone on the path can push connections onto ${silent.map(({ protocol }) => protocol).join(' or ')} unnoticed, ` +
    `and so out of post-quantum protection: ${[...new Set(silent.map(cureFor))].join(' and ')}, or add postQuantumPolicy({ require: 'always' })`
}

function cureFor ({ protocol, own, atBest }: NodeEncrypter): string {
  if (protocol === TLS_PROTOCOL) {
    return CLASSICAL_TLS_CURE
  }

  if (own != null) {
    return 'turn transcriptBinding on'
  }

  return atBest == null ? `remove ${protocol}` : 'take noise() from this package'
}
