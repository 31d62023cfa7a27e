// Watches the scope that it runs in. It is imported first, so that it sees the other modules load.
export interface Trespasses {
  /** Violations of the Content-Security-Policy. */
  violations: string[]
  /** The watched globals that were read. */
  touched: string[]
}

const seen: Trespasses = { violations: [], touched: [] }
let onViolation = (): void => {}

addEventListener('securitypolicyviolation', event => {
  const { effectiveDirective, blockedURI, sourceFile, lineNumber } = event as SecurityPolicyViolationEvent

  seen.violations.push(`${effectiveDirective} blocked ${blockedURI} at ${sourceFile}:${lineNumber}`)

  if (effectiveDirective === 'connect-src' && blockedURI.startsWith('data')) {
    onViolation()
  }
})

// Even a feature test counts, since a caught failure would hide a use.
for (const name of ['WebAssembly', 'fetch', 'XMLHttpRequest', 'importScripts']) {
  const value = Reflect.get(globalThis, name)

  Object.defineProperty(globalThis, name, {
    get () {
      seen.touched.push(name)

      return value
    }
  })
}

/**
 * What has been seen so far. It ends with a trespass of its own, which proves
 * that the policy is in force, and whose event arrives after all earlier ones.
 */
export async function trespasses (): Promise<Trespasses> {
  const reported = new Promise<void>(resolve => { onViolation = resolve })

  if (await fetch('data:,').then(() => true, () => false)) {
    throw new Error('the Content-Security-Policy is not in force')
  }

  await reported

  return { violations: seen.violations.slice(0, -1), touched: seen.touched.slice(0, -1) }
}
