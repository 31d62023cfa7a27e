export function requirePackages (names: string[]): void {
  const missing = names.filter(name => !isInstalled(name))

  if (missing.length > 0) {
    throw new Error(`probe needs ${missing.length === 1 ? 'a package that is' : 'packages that are'} not installed. Run: npm install ${missing.join(' ')}`)
  }
}

export function isInstalled (name: string): boolean {
  try {
    import.meta.resolve(name)

    return true
  } catch {
    return false
  }
}
