import type { NoiseError } from '../../src/noise.ts'

/** Something to fuzz. */
export interface Target {
  /** The number of inputs in a full run. */
  inputs: number
  maxLength: number
  /** Words for the fuzzer to splice in. */
  words?: string[]
  /** Valid inputs to start from. */
  seeds(): Array<string | Uint8Array> | Promise<Array<string | Uint8Array>>
  /** Throws if the input shows a fault. */
  run(input: Buffer): void | Promise<void>
}

/** A refusal must be an error of ours, of the given kind. Anything else is a finding. */
export function expectRefusal (err: unknown, kind: abstract new (...args: any[]) => NoiseError): void {
  if (!(err instanceof kind)) {
    throw err
  }
}

export function once <T> (make: () => T): () => T {
  let made: T | undefined

  return () => (made ??= make())
}
