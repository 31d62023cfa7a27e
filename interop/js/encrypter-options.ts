import type { ProviderName } from '../../src/crypto/index.ts'
import type { NoiseInit, TranscriptBindingInit } from '../../src/index.ts'
import type { ParseArgsOptionsConfig } from 'node:util'

// Spelled out, not imported, so that a change of id in the package fails here.
const OWN_IDS = { extension: '/noise-mlkem768-hfs/0.2.0', identity: '/noise-mlkem768-hfs/0.3.0' }

/** Both lists lead to this id, and the connection doesn't use it: what a stripped offer looks like */
const PHANTOM_ID = '/noise-interop-phantom/1.0.0'

export const ENCRYPTER_OPTIONS: ParseArgsOptionsConfig = {
  'transcript-binding': { type: 'string', default: 'off' },
  'simulate-downgrade': { type: 'boolean', default: false },
  providers: { type: 'string' }
}

export function encrypterInit (flags: Record<string, unknown>): NoiseInit {
  // The package checks the names.
  const providers = typeof flags.providers === 'string' ? flags.providers.split(',') as ProviderName[] : undefined

  return {
    transcriptBinding: bindingInit(flags['transcript-binding'], flags['simulate-downgrade'] === true),
    crypto: { providers }
  }
}

function bindingInit (variant: unknown, simulateDowngrade: boolean): TranscriptBindingInit {
  if (variant === 'extension' || variant === 'identity') {
    return { mode: 'enforce', variant, securityProtocols: [...simulateDowngrade ? [PHANTOM_ID] : [], OWN_IDS[variant], '/noise'] }
  }

  if (variant !== 'off') {
    throw new Error('--transcript-binding must be off, extension or identity')
  }

  if (simulateDowngrade) {
    throw new Error('--simulate-downgrade needs --transcript-binding extension or identity')
  }

  return { mode: 'off' }
}
