import { readFileSync } from 'node:fs'
import path from 'node:path'
import { describeProviders } from '../../src/crypto/index.ts'
import { INTEROP } from './builds.ts'
import { Program } from './program.ts'
import type { Results } from './results.ts'

const ROOT = path.dirname(INTEROP)
const PACKAGES = ['libp2p', '@libp2p/tcp', '@libp2p/tls', '@libp2p/yamux', '@noble/post-quantum', 'sodium-native']

/**
 * Names the providers, since without the native ones "JS" would quietly be a second "JS noble"
 */
export async function describeOurSide (): Promise<string> {
  const providers = Object.entries(await describeProviders()).map(([primitive, provider]) => `- ${primitive}: ${provider}\n`)

  return `"JS" is Node ${process.versions.node} on ${process.platform} ${process.arch} with these providers:\n\n${providers.join('')}\n`
}

export async function recordOurVersions (results: Results): Promise<void> {
  const commit = await new Program({ argv: ['git', 'describe', '--always', '--dirty'], cwd: ROOT }, 10_000).ended

  results.addVersions('js', [
    `node ${process.versions.node}, OpenSSL ${process.versions.openssl}`,
    `libp2p-noise-hfs ${versionOf(ROOT)} ${commit.stdout.trim()}`,
    ...PACKAGES.map(name => `${name} ${versionOf(path.join(ROOT, 'node_modules', name))}`)
  ].join('\n'))
}

function versionOf (folder: string): string {
  try {
    return JSON.parse(readFileSync(path.join(folder, 'package.json'), 'utf8')).version
  } catch {
    return 'is not installed'
  }
}
