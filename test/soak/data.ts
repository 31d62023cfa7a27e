import { randomBytes } from 'node:crypto'

/** The data repeats with a prime period, so that a lost, doubled or swapped piece shows. */
export const PERIOD = 1_000_003

const period = randomBytes(PERIOD)
const source = Buffer.concat([period, period])

/** At most `PERIOD` bytes of an endless stream. */
export const dataAt = (offset: number, length: number): Buffer => source.subarray(offset % PERIOD, offset % PERIOD + length)

/** Whether `chunk`, of any length, is what that stream has at `offset`. */
export function isDataAt (offset: number, chunk: Uint8Array): boolean {
  const head = chunk.subarray(0, PERIOD)

  return dataAt(offset, head.length).equals(head) && (chunk.length <= PERIOD || isDataAt(offset, chunk.subarray(PERIOD)))
}
