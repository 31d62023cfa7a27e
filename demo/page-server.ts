import { once } from 'node:events'
import { createServer } from 'node:http'
import path from 'node:path'
import { build } from 'esbuild'
import type { DemoAddresses } from './page/connect.ts'
import type { AddressInfo } from 'node:net'

const CONTENT_SECURITY_POLICY = [
  "default-src 'none'",
  "script-src 'self'",
  "style-src 'self'",
  "img-src 'self'",
  // The user may paste the address of any peer.
  'connect-src ws: wss:',
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
  // With no policy to make them, no string can become markup.
  "require-trusted-types-for 'script'",
  "trusted-types 'none'"
].join('; ')

const HEADERS = {
  'Content-Security-Policy': CONTENT_SECURITY_POLICY,
  'X-Content-Type-Options': 'nosniff',
  'Cache-Control': 'no-store',
  // An isolated page gets a clock that is fine enough to time one handshake.
  'Cross-Origin-Opener-Policy': 'same-origin',
  'Cross-Origin-Embedder-Policy': 'require-corp'
}

const CONTENT_TYPES: Record<string, string> = {
  '.html': 'text/html; charset=utf-8',
  '.js': 'text/javascript; charset=utf-8',
  '.css': 'text/css; charset=utf-8',
  '.svg': 'image/svg+xml'
}

/** Bundles the page in memory, and serves it on a free loopback port. */
export async function servePage (addresses: DemoAddresses): Promise<{ url: string, stop(): Promise<void> }> {
  const files = await bundlePage(addresses)

  const server = createServer((request, response) => {
    const [pathname] = String(request.url).split('?')
    const name = pathname === '/' ? '/index.html' : pathname
    const contents = files.get(name)

    if (contents == null) {
      response.writeHead(404, { ...HEADERS, 'Content-Type': 'text/plain' }).end('Not found\n')
    } else {
      response.writeHead(200, { ...HEADERS, 'Content-Type': CONTENT_TYPES[path.extname(name)] }).end(contents)
    }
  })

  await once(server.listen(0, '127.0.0.1'), 'listening')

  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/`,
    async stop () {
      server.close().closeAllConnections()
      await once(server, 'close')
    }
  }
}

async function bundlePage (addresses: DemoAddresses): Promise<Map<string, Uint8Array>> {
  const { outputFiles } = await build({
    absWorkingDir: path.join(import.meta.dirname, 'page'),
    entryPoints: ['index.html', 'main.ts', 'style.css', 'icon.svg'],
    loader: { '.html': 'copy', '.svg': 'copy' },
    define: { DEMO_ADDRESSES: JSON.stringify(addresses) },
    bundle: true,
    format: 'esm',
    outdir: 'bundle',
    write: false
  })

  return new Map(outputFiles.map(file => [`/${path.basename(file.path)}`, file.contents]))
}
