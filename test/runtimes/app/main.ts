// The application for Node, Bun and Deno. It has no top-level await, so that it bundles to CommonJS too.
import { watchImport } from './watch-import.ts'

async function main (): Promise<void> {
  const onImport = await watchImport()
  const { tcp } = await import('@libp2p/tcp')
  const { dial } = await import('./dial.ts')
  const outcome = { onImport, dial: await dial([tcp()], JSON.parse(process.argv[2])) }

  process.stdout.write(JSON.stringify(outcome), () => {
    // Deno outlives a stopped libp2p node, whatever its encrypter. The others must end by themselves.
    if ('Deno' in globalThis) {
      process.exit(0)
    }
  })
}

void main()
