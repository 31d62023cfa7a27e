type Counts = Record<number, number>

interface FileCoverage {
  f: Counts
  s: Counts
  b: Record<number, number[]>
}

/** Some of Istanbul's counters, and for each the powers of two that it has reached. */
interface Group {
  counts: Counts
  seen: Uint32Array
}

/** Reads Istanbul's statement and branch counters, and remembers what they have shown. */
export class Coverage {
  readonly #files: Array<{ functions: Group, groups: Group[] }>

  constructor () {
    const group = (counts: Counts): Group => ({ counts, seen: new Uint32Array(Object.keys(counts).length) })
    const files: FileCoverage[] = Object.values((globalThis as any).__coverage__ ?? {})

    this.#files = files.map(({ f, s, b }) => ({ functions: group(f), groups: [s, ...Object.values(b)].map(group) }))
  }

  /** The number of statements and branches that have run. */
  get reached (): number {
    return this.#files.flatMap(({ groups }) => groups).reduce((sum, { seen }) => sum + seen.filter(Boolean).length, 0)
  }

  /** Clears the counters, and says whether one was new or, as in AFL, had reached a new power of two. */
  collect (): boolean {
    let isNew = false

    for (const { functions, groups } of this.#files) {
      // Most inputs enter few files.
      if (drain(functions) !== 'idle') {
        for (const group of groups) {
          isNew = drain(group) === 'new' || isNew
        }
      }
    }

    return isNew
  }

  /** Forgets all that has run so far. */
  reset (): void {
    for (const group of this.#files.flatMap(({ functions, groups }) => [functions, ...groups])) {
      drain(group)
      group.seen.fill(0)
    }
  }
}

function drain ({ counts, seen }: Group): 'idle' | 'known' | 'new' {
  let result = 'idle' as ReturnType<typeof drain>

  for (let i = 0; i < seen.length; i++) {
    if (counts[i] !== 0) {
      const before = seen[i]

      seen[i] |= 1 << Math.clz32(counts[i])
      counts[i] = 0
      result = seen[i] !== before || result === 'new' ? 'new' : 'known'
    }
  }

  return result
}
