// Serves the test pages from memory, and notes every request.
import { once } from 'node:events'
import { createServer } from 'node:http'
import { connect } from 'node:net'
import { pipeline } from 'node:stream'
import type { AddressInfo } from 'node:net'

export interface Site {
  port: number
  /** The paths asked for since the last call. A WebSocket shows as `websocket`. */
  takeRequests(): string[]
  stop(): void
}

export interface SiteInit {
  /** The text of each file, by its path. */
  files: Record<string, string>
  /** A Content-Security-Policy for every response. */
  policy?: string
  /** Where WebSockets are forwarded, so that a page can dial its own origin. */
  webSocketPort?: number
}

export async function serve ({ files, policy, webSocketPort }: SiteInit): Promise<Site> {
  const requests: string[] = []
  const server = createServer((request, response) => {
    const { pathname } = new URL(request.url ?? '/', 'http://localhost')

    // The browser asks for this by itself.
    if (pathname !== '/favicon.ico') {
      requests.push(pathname)
    }

    response.writeHead(pathname in files ? 200 : 404, {
      'Content-Type': `text/${pathname.endsWith('.js') ? 'javascript' : 'html'}; charset=utf-8`,
      'Cache-Control': 'no-store',
      ...policy == null ? {} : { 'Content-Security-Policy': policy }
    }).end(files[pathname])
  })

  if (webSocketPort != null) {
    server.on('upgrade', (request, socket, head) => {
      const upstream = connect(webSocketPort, '127.0.0.1')
      const headers = Object.entries(request.headers).map(([name, value]) => `${name}: ${value}\r\n`)

      requests.push('websocket')
      upstream.write(`GET / HTTP/1.1\r\n${headers.join('')}\r\n`)
      upstream.write(head)

      // The page reports a connection that breaks.
      pipeline(socket, upstream, socket, () => {})
    })
  }

  await once(server.listen(0, '127.0.0.1'), 'listening')

  return {
    port: (server.address() as AddressInfo).port,
    takeRequests: () => requests.splice(0),
    stop: () => server.close().closeAllConnections()
  }
}

export function htmlWith (...scripts: string[]): string {
  return `<!doctype html><title>libp2p-noise-hfs</title>${scripts.map(script => `<script src="${script}"></script>`).join('')}`
}
