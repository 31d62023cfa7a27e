import { InvalidConfigError, refuseIf } from '../../errors.ts'
import { optionsCheck } from '../../options/check-options.ts'
import { ALIASES, OPTIONS } from '../options/known-options.ts'
import { checkCalled } from '../options/set-up.ts'
import { CLASSICAL_PROTOCOL } from '../protocols.ts'
import { toPeerIds } from './peer-ids.ts'
import { parsePins } from './pins-option.ts'
import type { PostQuantumPolicyInit } from './interface.ts'
import type { PeerId } from '@libp2p/interface'

/** The function keeps the table out of a bundle that has no policy. */
export const checkOptions = /* @__PURE__ */ (() => optionsCheck({
  ...OPTIONS,
  policy: { ...OPTIONS.policy, keys: ['require', 'pins', 'dryRun', 'postQuantumProtocols', 'maxKnownPeers', 'rollbacks', 'probes', 'onWarning'] },
  policyCall: { place: 'in the options of a method of the policy', keys: ['signal'] }
}, ALIASES))()

/** The options, checked and copied. */
export interface PolicyConfig extends Required<Pick<PostQuantumPolicyInit, 'require' | 'dryRun' | 'postQuantumProtocols' | 'maxKnownPeers'>> {
  /** `undefined` if the option was not given. */
  pins: Map<string, string[]> | undefined
  rollbacks: PeerId[]
  probes: PeerId[]
  onWarning: PostQuantumPolicyInit['onWarning']

  /** Warnings about the options. They are given once the node exists. */
  warnings: string[]
}

export function parsePolicyInit (init: PostQuantumPolicyInit): PolicyConfig {
  const warnings: string[] = []

  checkCalled('postQuantumPolicy', init)
  checkOptions('policy', init, message => warnings.push(message))

  const { require, dryRun = false, postQuantumProtocols = [], maxKnownPeers = 100_000, onWarning } = init ?? {}

  if (require !== 'always' && require !== 'known-peers' && require !== 'pinned' && typeof require !== 'function') {
    throw new InvalidConfigError('postQuantumPolicy needs require: "always", "known-peers", "pinned" or a function of the peer id')
  }

  refuseIf(require === 'pinned' && init.pins == null, 'require: "pinned" admits only the peers in pins, and there is no such option')

  // The string "false" from an environment variable must not switch the policy off.
  if (typeof dryRun !== 'boolean') {
    throw new InvalidConfigError('dryRun must be true or false')
  }

  if (!Array.isArray(postQuantumProtocols) || postQuantumProtocols.some(id => typeof id !== 'string' || id === CLASSICAL_PROTOCOL)) {
    throw new InvalidConfigError(`postQuantumProtocols must be an array of protocol ids, and ${CLASSICAL_PROTOCOL} is never post-quantum`)
  }

  if (!Number.isSafeInteger(maxKnownPeers) || maxKnownPeers < 1) {
    throw new InvalidConfigError('maxKnownPeers must be a whole number above 0')
  }

  const rollbacks = toPeerIds('rollbacks', init.rollbacks)
  const probes = toPeerIds('probes', init.probes)
  const pins = init.pins == null ? undefined : parsePins(init.pins, rollbacks)

  return { require, dryRun, postQuantumProtocols: [...postQuantumProtocols], maxKnownPeers, pins, rollbacks, probes, onWarning, warnings }
}
