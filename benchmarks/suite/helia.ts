import { randomBytes } from 'node:crypto'
import { identify } from '@libp2p/identify'
import { tcp } from '@libp2p/tcp'
import { THOROUGH, contest } from '../measure/contest.ts'
import { throughput } from '../measure/figure.ts'
import { NO_FLEET, importFleet } from '../measure/fleet.ts'
import { LOOPBACK } from '../measure/nodes.ts'
import { QUICK, timed } from '../measure/rounds.ts'
import { CONTENDERS, expectEncryption, nodeOptions } from '../measure/setups.ts'
import { formatSize } from '../report/text.ts'
import type { Setup } from '../measure/setups.ts'
import type { Workload } from '../measure/workloads.ts'
import type { Findings, RunOptions } from '../report/result.ts'
import type { AbortOptions, Libp2p } from '@libp2p/interface'
import type { Libp2pOptions } from 'libp2p'

interface Helia {
  libp2p: Libp2p
  start(): Promise<unknown>
  gc(): Promise<void>
}

interface Packages {
  createHeliaLight(): Helia
  withLibp2pLight(helia: Helia, options: Libp2pOptions): Helia
  withBitswap(helia: Helia): Helia
  unixfs(helia: Helia): {
    addBytes(file: Uint8Array): Promise<unknown>
    cat(cid: unknown, options: AbortOptions): AsyncIterable<Uint8Array>
  }
}

const FETCH_LIMIT_MS = 60_000

/** One Helia node fetches a file from another by bitswap. */
export async function helia ({ quick }: RunOptions): Promise<Findings> {
  const packages = await importFleet<Packages>()

  if (packages == null) {
    return NO_FLEET
  }

  return contest([fetches(packages, (quick ? 2 : 32) * 2 ** 20)], CONTENDERS, async setup => startPair(packages, setup), quick ? QUICK : THOROUGH)
}

/** The light constructors have none of Helia's public defaults: no bootstrap list, DHT, gateway or delegated router. */
async function startPair ({ createHeliaLight, withLibp2pLight, withBitswap }: Packages, setup: Setup): Promise<Helia[]> {
  const [seeder, fetcher] = [[LOOPBACK], []].map(listen => withBitswap(withLibp2pLight(createHeliaLight(), {
    ...nodeOptions(setup.dialer),
    addresses: { listen },
    transports: [tcp()],
    services: { identify: identify() }
  })))

  await seeder.start()
  await fetcher.start()
  expectEncryption(await fetcher.libp2p.dial(seeder.libp2p.getMultiaddrs()), setup)

  return [seeder, fetcher]
}

/** Every file is new, so no block of it is at the fetcher. Adding, comparing and removing it are not timed. */
function fetches ({ unixfs }: Packages, size: number): Workload<Helia[]> {
  return {
    name: `A file of ${formatSize(size)}`,
    bulk: true,
    rate: time => throughput(time, size),
    prepare: async ([seeder, fetcher]) => async (count) => {
      let elapsed = 0

      for (let i = 0; i < count; i++) {
        const file = randomBytes(size)
        const cid = await unixfs(seeder).addBytes(file)
        const chunks: Uint8Array[] = []

        elapsed += await timed(async () => {
          for await (const chunk of unixfs(fetcher).cat(cid, { signal: AbortSignal.timeout(FETCH_LIMIT_MS) })) {
            chunks.push(chunk)
          }
        })

        if (!file.equals(Buffer.concat(chunks))) {
          throw new Error('the file that arrived is not the file that was added')
        }

        await Promise.all([seeder.gc(), fetcher.gc()])
      }

      return elapsed
    }
  }
}
