import path from 'node:path'
import { BUILDS, INTEROP } from './builds.ts'
import type { Build } from './builds.ts'

/**
 * Something that can listen and dial. In the commands, `{port}` stands for the listener's port and
 * `{peer}` for its peer id.
 */
export interface Peer {
  name: string
  listen: string[]
  dial: string[]
  cwd?: string
  env?: Record<string, string>
  build?: Build
}

// Inside an npm script this is the npm that is running, which also needs no shell on Windows.
const NPM = process.env.npm_execpath?.endsWith('npm-cli.js') === true ? [process.execPath, process.env.npm_execpath] : ['npm']

export const JS = harness('JS', script('harness.ts'))
export const JS_NOBLE = { ...withFlags(JS, '--providers', 'noble'), name: 'JS noble' }
export const RUST = harness('Rust', BUILDS.rustPeer)
export const GO = harness('Go', BUILDS.goPeer)

/** The commands that other projects' matrices call */
export const JS_BY_NPM: Peer = {
  name: 'JS by npm',
  listen: [...NPM, 'run', '-s', 'interop:listen', '--', '--port', '{port}'],
  dial: [...NPM, 'run', '-s', 'interop:dial', '--', '--port', '{port}'],
  cwd: path.dirname(INTEROP)
}

export const JS_NODE = wholeNode('js-libp2p', script('node.ts'))
export const GO_HOST = wholeNode('hybrid Go host', BUILDS.goHost)
export const RUST_HOST = wholeNode('hybrid Rust host', BUILDS.rustHost)
export const GO_STOCK = wholeNode('go-libp2p', BUILDS.goStock)
export const RUST_STOCK = wholeNode('rust-libp2p', BUILDS.rustStock)
export const GO_TLS = wholeNode('go-libp2p', BUILDS.goTls)
export const RUST_TLS = wholeNode('rust-libp2p', BUILDS.rustTls)
export const PYTHON_STOCK = wholeNode('py-libp2p', BUILDS.pythonStock)
export const STOCK_NODES = [GO_STOCK, RUST_STOCK, PYTHON_STOCK]

// Spelled out, not imported, so that a change of id in the package fails here.
export const HYBRID = '/noise-mlkem768-hfs/0.2.0'
export const DRAFT = '/noise-mlkem768-hfs/0.1.0'
export const CLASSICAL = '/noise'
export const TLS = '/tls/1.0.0'

/** Our node with both hybrid ids, as docs/configuration.md sets it up */
export const JS_NODE_WITH_DRAFT = withFlags(JS_NODE, '--offer', [HYBRID, DRAFT, CLASSICAL].join())

export function withFlags (peer: Peer, ...flags: string[]): Peer {
  return { ...peer, listen: [...peer.listen, ...flags], dial: [...peer.dial, ...flags] }
}

function script (file: string): string[] {
  return [process.execPath, path.join(INTEROP, file)]
}

function harness (name: string, source: Build | string[]): Peer {
  const [program, build] = Array.isArray(source) ? [source] : [source.program, source]

  return {
    name,
    listen: [...program, 'listen', '--port', '{port}'],
    dial: [...program, 'dial', '--port', '{port}'],
    build
  }
}

function wholeNode (name: string, source: Build | string[]): Peer {
  const peer = harness(name, source)

  return { ...peer, dial: [...peer.dial, '--peer', '{peer}'] }
}
