import { execFile } from 'node:child_process'
import { once } from 'node:events'
import { connect, createServer } from 'node:net'
import { fileURLToPath } from 'node:url'
import { expect } from 'aegir/chai'
import { loadHash } from '../../../src/crypto/index.ts'
import { noiseHFS } from '../../../src/index.ts'
import { portOf } from '../../fixtures/nodes.ts'
import { run } from '../run.ts'
import type { Run } from '../run.ts'
import type { Libp2p } from '@libp2p/interface'
import type { AddressInfo, Server, Socket } from 'node:net'

/** A hybrid that agrees with no other, as a build that hashes another protocol name doesn't. */
export async function brokenHybrid (): Promise<any> {
  const hash = await loadHash('SHA256')

  return noiseHFS({ crypto: { hash: { ...hash, hash: data => hash.hash(hash.hash(data)) } } })
}

export interface Listening {
  address: string
  port: number
  sockets: Socket[]
}

export const BIN = fileURLToPath(new URL('../../../src/cli/bin.ts', import.meta.url))

const open: Array<() => void> = []

export function closeServers (): void {
  open.splice(0).forEach(close => { close() })
}

export async function listen (server: Server, host = '127.0.0.1', wantedPort = 0): Promise<Listening> {
  const sockets: Socket[] = []

  server.on('connection', socket => sockets.push(socket.on('error', () => {})))
  open.push(() => [server.close(), sockets.map(socket => socket.destroy())])
  await once(server.listen(wantedPort, host), 'listening')
  const { port } = server.address() as AddressInfo

  return { address: `/ip4/${host}/tcp/${port}`, port, sockets }
}

/** Without a handler it reads and never answers. */
export async function serve (onSocket: (socket: Socket) => void = socket => socket.resume()): Promise<Listening> {
  return listen(createServer(onSocket))
}

/** A proxy to `node`. `cut` sees each chunk of the dialer's, and gives true if it has taken the connection over. */
export async function proxy (node: Libp2p, cut: (chunk: Buffer, dialer: Socket) => boolean): Promise<string> {
  return (await serve(dialer => {
    const listener = connect(portOf(node.getMultiaddrs()[0]), '127.0.0.1').on('error', () => dialer.destroy())
    let isCut = false

    listener.pipe(dialer)
    dialer.on('close', () => listener.destroy())
    dialer.on('data', (chunk: Buffer) => {
      isCut ||= cut(chunk, dialer)
      listener.write(isCut ? '' : chunk)
    })
  })).address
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

/** Runs `probe` in a process of its own. */
export async function runApart (args: string[], { input = '', env = {} }: { input?: string, env?: NodeJS.ProcessEnv }): Promise<Run> {
  return new Promise(resolve => {
    execFile(process.execPath, ['--no-warnings', BIN, 'probe', ...args], { env: { ...process.env, ...env }, timeout: 45_000 }, (err, stdout, stderr) => {
      resolve({ code: err == null ? 0 : Number(err.code), stdout, stderr })
    }).stdin?.on('error', () => {}).end(input)
  })
}
