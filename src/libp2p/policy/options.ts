import { InvalidConfigError } from '../../errors.ts'
import { checkOptions } from '../options/known-options.ts'
import { checkCalled } from '../options/set-up.ts'
import { CLASSICAL_PROTOCOL } from '../protocols.ts'
import type { PostQuantumPolicyInit } from './interface.ts'

/** Returns the warnings, which have no node to go to yet. */
export function checkPolicyInit (init: PostQuantumPolicyInit): string[] {
  const warnings: string[] = []

  checkCalled('postQuantumPolicy', init)
  checkOptions('policy', init, message => warnings.push(message))

  const { require, dryRun = false, postQuantumProtocols = [], maxKnownPeers = 1 } = init ?? {}

  if (require !== 'always' && require !== 'known-peers' && typeof require !== 'function') {
    throw new InvalidConfigError('postQuantumPolicy needs require: "always", "known-peers" or a function of the peer id')
  }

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

  return warnings
}
