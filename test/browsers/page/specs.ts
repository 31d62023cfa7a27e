// Runs the spec file that the address names under mocha's browser build, which the page has loaded.
export interface SpecReport {
  passed: number
  /** The titles of the tests that skipped themselves. */
  skipped: string[]
  failures: string[]
}

async function runSpecs (): Promise<SpecReport> {
  const report: SpecReport = { passed: 0, skipped: [], failures: [] }

  mocha.setup({ ui: 'bdd', timeout: 60_000, forbidOnly: true, reporter: class {} as unknown as Mocha.ReporterConstructor })
  await import(`${location.origin}/${location.hash.slice(1)}.js`)

  return new Promise(resolve => {
    mocha.run(() => resolve(report))
      .on('pass', () => report.passed++)
      .on('pending', test => report.skipped.push(test.fullTitle()))
      .on('fail', (test, err) => report.failures.push(`${test.fullTitle()}\n${explain(err)}`))
  })
}

/** Firefox leaves the message out of a stack, and a property test's real failure is its cause. */
function explain (err: unknown): string {
  if (!(err instanceof Error)) {
    return String(err)
  }

  const frames = (err.stack ?? '').split('\n').filter(line => /:\d+:\d+\)?$/.test(line)).slice(0, 4)

  return [String(err), ...frames, ...err.cause == null ? [] : [`caused by ${explain(err.cause)}`]].join('\n')
}

Object.assign(globalThis, { outcome: runSpecs() })
