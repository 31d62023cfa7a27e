/* eslint-disable no-console */
/** Returns what `parse` makes of the command line. On `--help` or a mistake, it prints `usage` and exits. */
export function readOptions <T> (usage: string, parse: () => T): T {
  if (process.argv.includes('--help')) {
    console.log(usage)
    process.exit(0)
  }

  try {
    return parse()
  } catch (err) {
    console.error(`${(err as Error).message}\n\n${usage}`)
    process.exit(2)
  }
}

export function positiveNumber (flag: string, text: string | undefined): number | undefined {
  if (text != null && !(Number(text) > 0 && Number.isFinite(Number(text)))) {
    throw new Error(`${flag} takes a positive number, not "${text}"`)
  }

  return text == null ? undefined : Number(text)
}
