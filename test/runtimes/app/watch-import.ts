// Imports the package while watching for what workerd forbids outside a request.
export interface Call {
  name: string
  stack: string
}

export interface ImportReport {
  /** Every call that drew randomness or started a timer during the import. */
  calls: Call[]
  /** Whether the watch saw a call that was made on purpose. */
  watchWorks: boolean
}

export async function watchImport (): Promise<ImportReport> {
  const calls: Call[] = []
  const nodeCrypto = globalThis.process?.getBuiltinModule?.('node:crypto')
  const syncNamedImports = (): void => globalThis.process?.getBuiltinModule?.('node:module')?.syncBuiltinESMExports?.()
  const undo = [
    ...watch(calls, globalThis, ['setTimeout', 'setInterval', 'setImmediate']),
    ...watch(calls, AbortSignal, ['timeout']),
    ...watch(calls, crypto, ['getRandomValues', 'randomUUID']),
    ...watch(calls, crypto.subtle, ['generateKey']),
    ...watch(calls, nodeCrypto, ['randomBytes', 'randomFill', 'randomFillSync', 'randomInt', 'generateKeyPair', 'generateKeyPairSync'])
  ]

  try {
    syncNamedImports()

    // A bundler can drop nothing from a namespace that is imported like this.
    await Promise.all([
      import('libp2p-noise-hfs'),
      import('libp2p-noise-hfs/noise'),
      import('libp2p-noise-hfs/crypto'),
      import('libp2p-noise-hfs/channel'),
      import('libp2p-noise-hfs/identity')
    ])

    const onImport = calls.splice(0)

    try {
      crypto.getRandomValues(new Uint8Array(1))
    } catch {
      // workerd refuses it, after the watch has seen it.
    }

    return { calls: onImport, watchWorks: calls.length > 0 }
  } finally {
    undo.forEach(restore => restore())
    syncNamedImports()
  }
}

function watch (calls: Call[], owner: any, names: string[]): Array<() => void> {
  return names.filter(name => typeof owner?.[name] === 'function').map(name => {
    const original = owner[name]

    owner[name] = (...args: unknown[]) => {
      calls.push({ name, stack: new Error().stack ?? '' })

      return original.apply(owner, args)
    }

    return () => { owner[name] = original }
  })
}
