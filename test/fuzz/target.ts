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

/** A refusal must be an error of ours, of one of the given kinds. Anything else is a finding. */
export function expectRefusal (err: unknown, ...kinds: Array<abstract new (...args: any[]) => Error>): void {
  if (!kinds.some(kind => err instanceof kind)) {
    throw err
  }
}

/** The same for the command line, whose refusals are plain errors that are known by their words. */
export function expectMessage (err: unknown, message: RegExp): void {
  if (!(err instanceof Error) || err.constructor !== Error || !message.test(err.message)) {
    throw err
  }
}

export function once <T> (make: () => T): () => T {
  let made: T | undefined

  return () => (made ??= make())
}

export const JSON_WORDS = ['null', 'true', 'false', '[]', '{}', '""', '1e999', '-1', '.5', '{"toString":0}', '"__proto__":', '\\u0000']

/** The record, and copies in which one field has another type. Random edits seldom change a type and leave the JSON whole. */
export function withEachFieldWrong (record: object): string[] {
  const copies = Object.keys(record).flatMap(field => [null, 7, 'text', [], { toString: 0 }].map(value => ({ ...record, [field]: value })))

  return [record, ...copies].map(value => JSON.stringify(value))
}
