import { parseArgs } from 'node:util'
import { positiveNumber, readOptions } from '../fixtures/command-line.ts'
import type { CryptoInit } from '../../src/index.ts'

const QUICK = 0.02

const PHASES = ['handshakes', 'connections', 'transfer', 'traffic'] as const

export type Phase = typeof PHASES[number]

const USAGE = `Usage: npm run soak -- [--quick | --scale FACTOR] [--only PHASE] [--seed TEXT] [--stacks] [--native]

Runs 100,000 handshakes, 1,000 connections at once, 2 GiB through one connection,
and 6 minutes of traffic between nodes that are cut off and restarted.

  --quick    ${QUICK * 100}% of each
  --scale    multiplies each
  --only     runs one phase: ${PHASES.join(', ')}
  --seed     fixes the choices of the traffic (default 1)
  --stacks   shows where the traffic's faults were thrown, which keeps stopped nodes in memory
  --native   uses the compiled provider, once it is built in native/`

const options = readOptions(USAGE, () => {
  const [flag, text] = [{ type: 'boolean' }, { type: 'string' }] as const
  const { values } = parseArgs({ options: { quick: flag, scale: text, only: text, seed: text, stacks: flag, native: flag } })
  const phases = PHASES.filter(phase => phase === (values.only ?? phase))

  if (phases.length === 0) {
    throw new Error(`--only takes one of ${PHASES.join(', ')}`)
  }

  return {
    phases,
    scale: positiveNumber('--scale', values.scale) ?? (values.quick === true ? QUICK : 1),
    seed: values.seed ?? '1',
    stacks: values.stacks === true,
    native: values.native === true
  }
})

export const { phases, scale, seed, stacks } = options

/** The `crypto` option of every encrypter in the soak. */
export const crypto: CryptoInit = options.native ? (await import('../../native/js/index.ts')).native : {}
