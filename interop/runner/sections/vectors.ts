import { listPatterns } from '../../../src/noise.ts'
import { VectorMismatchError, replayVector } from '../../../src/vectors/replay.ts'
import { BUILDS } from '../builds.ts'
import { Program } from '../program.ts'
import type { ProviderOptions } from '../../../src/crypto/index.ts'
import type { Build } from '../builds.ts'
import type { Results } from '../results.ts'
import type { Check, Finding, Section } from '../section.ts'

const TIME_LIMIT_MS = 180_000

/** The fields that are read here. The replay checks the rest. */
export interface Vector {
  protocol_name: string
  handshake_hash: string
  messages: Array<{ payload: string, ciphertext: string }>
}

export function vectors (): Section {
  const { classical, hybrid, hybridAuth, postQuantum } = listPatterns()

  return {
    title: 'The engine, byte for byte, against vectors made in this run',
    corner: 'made by',
    checks: [
      ...against('snow', BUILDS.snowVectors, [...classical, ...hybrid]),
      ...against('clatter', BUILDS.clatter, [...postQuantum, ...hybridAuth])
    ]
  }
}

function against (row: string, build: Build, patterns: string[]): Check[] {
  let generated: Promise<Vector[]> | undefined

  const check = (column: string, run: (vectors: Vector[]) => Promise<Finding>): Check => ({
    row,
    column,
    needs: [build],
    run: async results => run(await (generated ??= generate(row, build, results)))
  })

  return [
    check('JS', async vectors => replayAll(vectors, patterns, {})),
    check('JS noble', async vectors => replayAll(vectors, patterns, { providers: ['noble'] })),
    check('altered ones are refused', async vectors => refuseAltered(vectors[0]))
  ]
}

export async function generate (name: string, { program }: Build, results: Results): Promise<Vector[]> {
  const { stdout, stderr, failure } = await new Program({ argv: program }, TIME_LIMIT_MS).ended

  if (failure != null) {
    throw new Error(`the generator ${failure}: ${stderr.trim()}`)
  }

  results.write(`vectors/${name}.json`, stdout)

  return JSON.parse(stdout).vectors
}

async function replayAll (vectors: Vector[], patterns: string[], options: ProviderOptions): Promise<Finding> {
  const covered = new Set(vectors.map(vector => vector.protocol_name.split('_')[1]))
  const problems = patterns.filter(pattern => !covered.has(pattern)).map(pattern => `no vector has ${pattern}`)
  let log = ''

  for (const vector of vectors) {
    const problem = await replayVector(vector, options).then(() => undefined, (err: Error) => err.message)

    log += `${vector.protocol_name}: ${problem ?? 'equal'}\n`

    if (problem != null) {
      problems.push(`${vector.protocol_name}: ${problem}`)
    }
  }

  return { problems, log, detail: `${vectors.length} vectors, ${patterns.length} patterns` }
}

/**
 * The control for this table: one changed digit, in any of the outputs, must be noticed
 */
async function refuseAltered (vector: Vector): Promise<Finding> {
  const alter = (hex: string): string => `${hex.slice(0, -1)}${hex.endsWith('0') ? '1' : '0'}`
  const altered = new Map<string, Vector>([['handshake hash', { ...vector, handshake_hash: alter(vector.handshake_hash) }]])
  const problems = []

  for (const [index, message] of vector.messages.entries()) {
    const messages = vector.messages.map(other => other === message ? { ...message, ciphertext: alter(message.ciphertext) } : other)

    altered.set(`message ${index + 1}`, { ...vector, messages })
  }

  for (const [part, copy] of altered) {
    const outcome = await replayVector(copy).then(() => 'no error', (err: Error) => err)

    if (!(outcome instanceof VectorMismatchError && outcome.message.includes(part))) {
      problems.push(`altering ${part} gave ${outcome}`)
    }
  }

  return { problems, log: `${vector.protocol_name}: altered ${[...altered.keys()].join(', ')}\n` }
}
