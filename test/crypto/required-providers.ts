// The providers that each runtime must have. A test of one that is listed here fails if it doesn't load.
import type { ProviderName } from '../../src/crypto/index.ts'

const CURVES = ['25519', '448', 'Ed25519']
const KEMS = ['MLKEM512', 'MLKEM768', 'MLKEM1024']
const SYMMETRIC = ['ChaChaPoly', 'AESGCM', 'SHA256', 'SHA512', 'BLAKE2s', 'BLAKE2b']
const ALL = [...CURVES, ...KEMS, ...SYMMETRIC]
const SODIUM = ['25519', 'Ed25519', 'ChaChaPoly', 'SHA256']

type Row = Partial<Record<ProviderName, string[]>>

const TABLE = {
  'Node 22': { 'sodium-native': SODIUM, 'node:crypto': [...CURVES, ...SYMMETRIC], webcrypto: CURVES, noble: ALL },
  'Node 24.7': { 'sodium-native': SODIUM, 'node:crypto': ALL, webcrypto: [...CURVES, ...KEMS], noble: ALL },
  'Chromium 137': { webcrypto: ['25519', 'Ed25519'], noble: ALL },
  'Chromium 156': { webcrypto: ['25519', 'Ed25519', 'MLKEM768', 'MLKEM1024'], noble: ALL },
  Firefox: { webcrypto: ['25519', 'Ed25519'], noble: ALL }
} satisfies Record<string, Row>

/** ML-DSA is no part of a suite, so it has tests and a table of its own. The fastest comes first. */
const ML_DSA: Record<keyof typeof TABLE, ProviderName[]> = {
  'Node 22': ['noble'],
  'Node 24.7': ['node:crypto', 'webcrypto', 'noble'],
  'Chromium 137': ['noble'],
  'Chromium 156': ['webcrypto', 'noble'],
  Firefox: ['noble']
}

function thisRuntime (): keyof typeof TABLE {
  const { userAgent } = navigator

  if (userAgent.startsWith('Node.js')) {
    const [major, minor] = process.versions.node.split('.').map(Number)

    return major > 24 || (major === 24 && minor >= 7) ? 'Node 24.7' : 'Node 22'
  }

  if (userAgent.includes('Chrome/')) {
    return parseInt(userAgent.split('Chrome/')[1]) >= 156 ? 'Chromium 156' : 'Chromium 137'
  }

  if (userAgent.includes('Firefox/')) {
    return 'Firefox'
  }

  throw new Error(`no providers are listed for ${userAgent}`)
}

/** This runtime's row, as pairs. Only `--no-addons` excuses the addon. */
export function requiredProviders (): Array<[provider: ProviderName, algorithm: string]> {
  const row: Row = { ...TABLE[thisRuntime()] }

  if (globalThis.process?.execArgv?.includes('--no-addons')) {
    delete row['sodium-native']
  }

  return Object.entries(row).flatMap(([provider, algorithms]) => algorithms.map((algorithm): [ProviderName, string] => [provider as ProviderName, algorithm]))
}

export function requiredMlDsaProviders (): ProviderName[] {
  return ML_DSA[thisRuntime()]
}
