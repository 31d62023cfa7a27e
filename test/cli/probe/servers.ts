import { once } from 'node:events'
import { createServer } from 'node:net'
import { expect } from 'aegir/chai'
import { run } from '../run.ts'
import type { AddressInfo, Server, Socket } from 'node:net'

export interface Listening {
  address: string
  port: number
  sockets: Socket[]
}

const open: Array<() => void> = []

export function closeServers (): void {
  open.splice(0).forEach(close => { close() })
}

export async function listen (server: Server): Promise<Listening> {
  const sockets: Socket[] = []

  server.on('connection', socket => sockets.push(socket.on('error', () => {})))
  open.push(() => [server.close(), sockets.map(socket => socket.destroy())])
  await once(server.listen(0, '127.0.0.1'), 'listening')
  const { port } = server.address() as AddressInfo

  return { address: `/ip4/127.0.0.1/tcp/${port}`, port, sockets }
}

/** Without a handler it reads and never answers. */
export async function serve (onSocket: (socket: Socket) => void = socket => socket.resume()): Promise<Listening> {
  return listen(createServer(onSocket))
}

export async function closedPort (): Promise<string> {
  const server = createServer()
  const { address } = await listen(server)
  await once(server.close(), 'close')

  return address
}

export function line (text: string): Buffer {
  return Buffer.concat([Uint8Array.of(text.length + 1), Buffer.from(`${text}\n`)])
}

/** Runs `probe --json`, and checks that the exit code agrees with the results. */
export async function probe (...args: unknown[]): Promise<any[]> {
  const { code, stdout, stderr } = await run(['probe', '--json', ...args.map(String)])

  expect(stderr).to.equal('')
  const results = JSON.parse(stdout)
  expect(code).to.equal(results.every(result => result.postQuantum) ? 0 : 1)

  return results
}
