import { expect } from 'aegir/chai'
import { againstBest } from '../measure/contest.ts'
import { figure, quantile, ratio, throughput } from '../measure/figure.ts'
import { alternate, wallTimes } from '../measure/rounds.ts'

describe('figures', () => {
  it('gives the median and the quartiles', () => {
    expect(figure('ms', [50, 10, 4, 3, 20])).to.deep.include({ median: 10, spread: [4, 20], rounds: 5 })
    expect(quantile([1, 2], 0.5)).to.equal(1.5)
  })

  it('divides within each round', () => {
    expect(ratio(figure('ms', [2, 30, 8]), figure('ms', [1, 10, 8])).samples).to.deep.equal([2, 3, 1])
  })

  it('compares ours with the rival whose median is better, in every round', () => {
    const { against, ratio } = againstBest('X', ['A', 'B'], [[2, 8, 8], [4, 4, 4], [2, 2, 1]].map(samples => figure('ms', samples)))

    expect([against, ratio.samples]).to.deep.equal(['B', [2, 2, 4]])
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
    const times = await wallTimes([2, 5].map((cost, i) => async (count) => {
      counts[i] = count

      return cost * count
    }), { rounds: 2, warmUpMs: 800, batchMs: 100 })

    expect(counts).to.deep.equal([50, 20])
    expect(times.map(({ median }) => median)).to.deep.equal([2, 5])
  })
})
