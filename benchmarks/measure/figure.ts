export type Unit = 'ms' | 'bytes' | 'per second' | 'MB/s' | 'times'

/** One quantity, sampled once in each round. */
export interface Figure {
  unit: Unit
  median: number

  /** The first and third quartiles. */
  spread: [number, number]
  rounds: number
  samples: number[]
}

export function figure (unit: Unit, samples: number[]): Figure {
  if (samples.length === 0 || !samples.every(Number.isFinite)) {
    throw new Error(`a figure needs finite samples, and got [${samples.join(', ')}]`)
  }

  return { unit, median: quantile(samples, 0.5), spread: [quantile(samples, 0.25), quantile(samples, 0.75)], rounds: samples.length, samples }
}

/** Divides round by round, so that whatever slowed a whole round cancels out. */
export function ratio (numerator: Figure, denominator: Figure): Figure {
  return figure('times', numerator.samples.map((sample, round) => sample / denominator.samples[round]))
}

export function convert (source: Figure, unit: Unit, change: (sample: number, round: number) => number): Figure {
  return figure(unit, source.samples.map(change))
}

/** From the time that `bytes` take. */
export function throughput (time: Figure, bytes: number): Figure {
  return convert(time, 'MB/s', milliseconds => bytes / milliseconds / 1000)
}

/** From the time that `count` things take. */
export function perSecond (time: Figure, count: number): Figure {
  return convert(time, 'per second', milliseconds => 1000 * count / milliseconds)
}

/** Interpolates between the two nearest samples. */
export function quantile (samples: number[], fraction: number): number {
  const sorted = [...samples].sort((a, b) => a - b)
  const position = fraction * (sorted.length - 1)
  const below = Math.floor(position)

  return sorted[below] + (sorted[Math.ceil(position)] - sorted[below]) * (position - below)
}

export function sum (values: number[]): number {
  return values.reduce((total, value) => total + value, 0)
}
