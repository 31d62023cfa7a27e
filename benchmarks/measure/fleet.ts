import { existsSync } from 'node:fs'
import type { Findings } from '../report/result.ts'

const FLEET = new URL('../../test/fleet/', import.meta.url)

export const NO_FLEET: Findings = { tables: [], skipped: 'its packages are not installed: run "npm ci --prefix test/fleet --ignore-scripts"' }

/** The heavy packages, or `undefined` if they are not installed. The caller gives their types, since tsc must pass without them. */
export async function importFleet <Packages> (file = 'benchmark-packages.ts'): Promise<Packages | undefined> {
  return existsSync(new URL('node_modules/@libp2p/gossipsub', FLEET)) ? import(new URL(file, FLEET).href) : undefined
}
