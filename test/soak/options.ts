import { parseArgs } from 'node:util'
import { positiveNumber, readOptions } from '../fixtures/command-line.ts'
import { PATHS } from './traffic/tally.ts'
import type { CryptoInit } from '../../src/index.ts'

const QUICK = 0.02

const PHASES = ['handshakes', 'connections', 'transfer', 'traffic'] as const

export type Phase = typeof PHASES[number]

const USAGE = `Usage: npm run soak -- [--quick | --scale FACTOR] [--only LIST] [--native] [--paths LIST] [--seed TEXT] [--stacks]

Runs 100,000 handshakes, 1,000 connections at once, 2 GiB through one connection,
and 6 minutes of traffic between nodes that are cut off and restarted.

  --quick    ${QUICK * 100}% of each
  --scale    multiplies each
  --only     runs some of ${PHASES.join(',')}
  --native   uses the compiled provider, once it is built in native/
  --paths    limits the traffic to some of ${PATHS.join(',')}
  --seed     fixes the choices of the traffic (default 1)
  --stacks   shows where the traffic's faults were thrown, which keeps stopped nodes in memory`

/** The names in a list with commas, or without one, all. */
function someOf <T extends string> (flag: string, all: readonly T[], list: string | undefined): T[] {
  const names = list?.split(',') ?? all
  const known = all.filter(name => names.includes(name))

  if (known.length !== names.length) {
    throw new Error(`${flag} takes some of ${all.join(',')}, not "${list}"`)
  }

  return known
}

const options = readOptions(USAGE, () => {
  const [flag, text] = [{ type: 'boolean' }, { type: 'string' }] as const
  const { values } = parseArgs({ options: { quick: flag, scale: text, only: text, paths: text, seed: text, stacks: flag, native: flag } })

  return {
    phases: someOf('--only', PHASES, values.only),
    paths: someOf('--paths', PATHS, values.paths),
    scale: positiveNumber('--scale', values.scale) ?? (values.quick === true ? QUICK : 1),
    seed: values.seed ?? '1',
    stacks: values.stacks === true,
    native: values.native === true
  }
})

export const { phases, scale, paths, seed, stacks } = options

/** The `crypto` option of every encrypter in the soak. */
export const crypto: CryptoInit = options.native ? (await import('../../native/js/index.ts')).native : {}
