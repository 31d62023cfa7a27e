import { setImmediate } from 'node:timers/promises'
import type { RawEnd } from '../properties/raw-ends.ts'

/** Plays a peer that sends `input` and hangs up. The first byte gives the size of the chunks, and is not sent. */
export async function feed (end: RawEnd, input: Buffer): Promise<void> {
  const size = 1 + 4 * (input[0] ?? 0)

  await setImmediate()

  for (let offset = 1; offset < input.length && end.status === 'open'; offset += size) {
    end.onData(input.subarray(offset, offset + size))
    await setImmediate()
  }

  end.onTransportClosed()
}

/** Whether the peer that `feed` plays begins with `start`. */
export function sends (input: Buffer, start: string): boolean {
  return input.toString('latin1', 1).startsWith(start)
}
