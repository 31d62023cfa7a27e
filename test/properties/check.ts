import * as fc from 'fast-check'

const env = globalThis.process?.env ?? {}

/**
 * Runs a property on a fixed seed, so that a failure repeats. For a deeper search,
 * PROPERTY_SEED sets another seed and PROPERTY_SCALE multiplies the runs.
 */
export async function check <T> (runs: number, arbitrary: fc.Arbitrary<T>, predicate: (value: T) => void | Promise<void>): Promise<void> {
  await fc.assert(fc.property(arbitrary, async value => { await predicate(value) }), {
    seed: Number(env.PROPERTY_SEED ?? 768),
    numRuns: Math.ceil(runs * Number(env.PROPERTY_SCALE ?? 1))
  })
}
