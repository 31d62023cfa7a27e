import { loadCipher } from 'libp2p-noise-hfs/crypto'
import { equals } from 'uint8arrays/equals'
import { ratio } from '../measure/figure.ts'
import { fromEachProvider } from '../measure/providers.ts'
import { randomBytes } from '../measure/random-bytes.ts'
import { QUICK, repeat, wallTimes } from '../measure/rounds.ts'
import { formatSize } from '../report/text.ts'
import type { Figure } from '../measure/figure.ts'
import type { Batch, Schedule } from '../measure/rounds.ts'
import type { Cell, Findings, RunOptions } from '../report/result.ts'
import type { Cipher } from 'libp2p-noise-hfs/crypto'

const SIZES = [64, 256, 512, 1024, 2048, 4096, 8192, 16_384, 32_768, 65_519]
const SCHEDULE: Schedule = { rounds: 12, warmUpMs: 100, batchMs: 20 }
const NO_DATA = new Uint8Array()

/** Which provider of ChaCha20-Poly1305 wins at each size, and how near the package's own choice comes. */
export async function ciphers ({ quick }: RunOptions): Promise<Findings> {
  const byProvider = await fromEachProvider(async options => loadCipher('ChaChaPoly', options))
  const providers = [...byProvider.keys()]
  const contenders = [...byProvider.values(), await loadCipher('ChaChaPoly')]
  const rows: Cell[][] = []

  for (const size of SIZES) {
    const times = await wallTimes(contenders.map(cipher => roundTrips(cipher, size)), quick ? QUICK : SCHEDULE)
    const chosen = times.pop() as Figure
    const best = times.reduce((a, b) => b.median < a.median ? b : a)

    rows.push([formatSize(size), ...times, providers[times.indexOf(best)], ratio(chosen, best)])
  }

  return { tables: [{ columns: ['Plaintext', ...providers, 'Fastest', 'Our choice ÷ fastest'], rows }] }
}

function roundTrips (cipher: Cipher, size: number): Batch {
  const key = randomBytes(32)
  const plaintext = randomBytes(size)
  const out = new Uint8Array(size + 16)
  let nonce = 0n
  let opened: Uint8Array | undefined

  const batch = repeat(() => {
    opened = cipher.decrypt(key, ++nonce, NO_DATA, cipher.encrypt(key, nonce, NO_DATA, plaintext, out))
  })

  return async (count) => {
    const timing = await batch(count)

    if (opened == null || !equals(opened, plaintext)) {
      throw new Error(`${cipher.provider} did not give back the plaintext`)
    }

    return timing
  }
}
