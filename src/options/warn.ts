const MAX_REMEMBERED = 100
const printed = new Set<string>()

/** Writes to stderr, or to a browser's console. libp2p's logger won't do, since it is silent without DEBUG. */
export function printWarning (message: string): void {
  // eslint-disable-next-line no-console
  console.warn(`libp2p-noise-hfs: ${message}`)
}

/** For a mistake in a call that a program makes again and again. */
export function printWarningOnce (message: string): void {
  if (!printed.has(message) && printed.size < MAX_REMEMBERED) {
    printed.add(message)
    printWarning(message)
  }
}

/** Makes untrusted text safe for a message: short, and in printable ASCII. */
export function printable (text: string, most = 64): string {
  return text.slice(0, most).replace(/[^ -~]/g, '?')
}
