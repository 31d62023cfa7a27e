import { expect } from 'aegir/chai'
import { fromLibp2p } from '../measure/byte-stream.ts'
import { pipe } from '../measure/pipe.ts'
import { nextTurn } from '../measure/rounds.ts'
import { SERVICES } from '../measure/services.ts'
import { BULK, BUSY_GOSSIP, COMMON, ODD_SIZES, PING_PONG, REQUESTS } from '../measure/workloads.ts'
import type { ByteStream } from '../measure/byte-stream.ts'
import type { Link } from '../measure/services.ts'
import type { Workload } from '../measure/workloads.ts'

/** Runs three operations in memory. `change` gives the near end's methods that differ. */
async function run (workload: Workload, change: (near: ByteStream) => Partial<ByteStream>): Promise<void> {
  const link: Link = async (service) => {
    const [near, far] = pipe().map(fromLibp2p)

    SERVICES[service](far)

    return { ...near, ...change(near) }
  }

  await (await workload.prepare(link))(3)
}

/** Alters each message, and leaves the count that a one-way batch starts with. */
function altered (alter: (data: Uint8Array) => Uint8Array): (near: ByteStream) => Partial<ByteStream> {
  return near => ({ send: data => near.send(data.byteLength > 8 ? alter(data.slice()) : data) })
}

describe('workloads', () => {
  for (const workload of [...COMMON, ...ODD_SIZES]) {
    it(`runs "${workload.name}" when each write arrives in pieces`, async () => {
      await run(workload, near => ({ send: data => [data.slice(0, 3), data.slice(3, -2), data.slice(-2)].every(near.send) }))
    })
  }

  it('notices changed bytes', async () => {
    for (const workload of [BUSY_GOSSIP, PING_PONG, REQUESTS]) {
      await expect(run(workload, altered(data => data.map(byte => byte ^ 1)))).to.be.rejectedWith('not the bytes that were due')
    }
  })

  it('notices surplus bytes', async () => {
    await expect(run(BUSY_GOSSIP, altered(data => Uint8Array.of(0, ...data)))).to.be.rejectedWith('not the bytes that were due')
  })

  it('notices a close before the answer', async () => {
    await expect(run(PING_PONG, near => ({
      send () {
        void near.close()

        return true
      }
    }))).to.be.rejectedWith('0 bytes arrived where 200')
  })

  it('sends nothing to a full stream', async () => {
    const calls: string[] = []

    await run(BULK, near => ({
      send (data) {
        calls.push('send')
        near.send(data)

        return false
      },
      async drained () {
        await nextTurn()
        calls.push('drained')
      }
    }))

    expect(calls.join(' ')).to.equal('send drained '.repeat(4).trim())
  })
})
