import { expect } from 'aegir/chai'
import { figure, quantile, ratio, throughput } from '../measure/figure.ts'
import { pipe } from '../measure/pipe.ts'
import { alternate, interleave } from '../measure/rounds.ts'
import { expectDelivery, messages } from '../measure/transfer.ts'
import type { Ends } from '../measure/pipe.ts'

/** A pipe whose first end changes each write. */
function faulty (change: (data: Uint8Array) => Uint8Array): Ends {
  const ends = pipe()
  const send = ends[0].send.bind(ends[0])

  ends[0].send = data => send(change(data.slice()))

  return ends
}

describe('figures', () => {
  it('gives the median and the quartiles', () => {
    expect(figure('ms', [50, 10, 4, 3, 20])).to.deep.include({ median: 10, spread: [4, 20], rounds: 5 })
    expect(quantile([1, 2], 0.5)).to.equal(1.5)
  })

  it('divides within each round', () => {
    expect(ratio(figure('ms', [2, 30, 8]), figure('ms', [1, 10, 8])).samples).to.deep.equal([2, 3, 1])
  })

  it('counts a megabyte in a millisecond as 1000 MB/s', () => {
    expect(throughput(figure('ms', [1]), 1e6).median).to.equal(1000)
  })

  it('refuses a sample that is not a number', () => {
    expect(() => figure('ms', [1, NaN])).to.throw('finite samples')
  })
})

describe('rounds', () => {
  it('reverses the order every other round, and keeps the results apart', async () => {
    let turn = 0
    const contender = async (): Promise<number> => turn++

    expect(await alternate([contender, contender, contender], 3)).to.deep.equal([[0, 5, 6], [1, 4, 7], [2, 3, 8]])
  })

  it('fills each batch, and reports the time of one operation', async () => {
    const counts: number[] = []
    const times = await interleave([2, 5].map((cost, i) => async (count) => {
      counts[i] = count

      return { wall: cost * count, cpu: 2 * cost * count }
    }), { rounds: 2, warmUpMs: 800, batchMs: 100 })

    expect(counts).to.deep.equal([50, 20])
    expect(times.map(({ wall, cpu }) => [wall.median, cpu?.median])).to.deep.equal([[2, 4], [5, 10]])
  })
})

describe('transfers', () => {
  it('carries messages through either kind of pipe', async () => {
    for (const ends of [pipe(), pipe({ chunkSize: 1000 })]) {
      let bytes = 0
      ends[1].addEventListener('message', ({ data }) => { bytes += data.byteLength })

      await messages(ends, 300)(150)
      expect(bytes).to.equal(300 * 151)
    }
  })

  it('notices changed bytes', async () => {
    await expect(messages(faulty(data => data.map(byte => byte ^ 1)), 64)(3)).to.be.rejectedWith('not the bytes that were sent')
  })

  it('notices surplus bytes', async () => {
    await expect(expectDelivery(faulty(data => Uint8Array.of(...data, 0)), 64)).to.be.rejectedWith('65 bytes arrived where 64')
  })

  it('notices a close before the last byte', async () => {
    const ends = faulty(data => data.subarray(1))
    const delivery = expectDelivery(ends, 64)

    await Promise.all([expect(delivery).to.be.rejectedWith('63 bytes arrived where 64'), ends[0].close()])
  })
})
