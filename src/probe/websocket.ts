// @libp2p/websockets connects to the name after /sni in place of the address's host, and its errors give no cause.
import { raceSignal } from 'race-signal'
import WebSocket from 'ws'
import { printable } from '../options/warn.ts'
import { RawConnection } from './raw-connection.ts'
import type { Endpoint } from './address.ts'
import type { MultiaddrConnection } from '@libp2p/interface'

const { isIP } = process.getBuiltinModule('node:net')
const { checkServerIdentity } = process.getBuiltinModule('node:tls')

const MAX_MESSAGE_BYTES = 1024 * 1024
const CLOSE_TIMEOUT_MS = 1000

const UNTRUSTED = /^(DEPTH_ZERO_SELF_SIGNED_CERT|SELF_SIGNED_CERT_IN_CHAIN|UNABLE_TO_(GET_ISSUER_CERT|VERIFY_LEAF_SIGNATURE)|CERT_UNTRUSTED)/

/** Connects to `ip`. The endpoint's name goes only into SNI, the Host header and the check of the certificate. */
export async function openWebSocket (endpoint: Endpoint, ip: string, signal: AbortSignal): Promise<MultiaddrConnection> {
  const { host, port, secure, serverName = host, path = '' } = endpoint
  const scheme = secure ? 'wss' : 'ws'
  const named = new URL(`${scheme}://${inUrl(serverName)}:${port}`)
  const name = isIP(serverName) === 0 ? named.hostname : serverName

  // `ws` hands these to Node, though its types lack one and misstate the other.
  const tlsOptions: object = {
    // SNI takes no IP address, and no final dot (RFC 6066, 3).
    servername: isIP(name) === 0 ? name.replace(/\.$/, '') : '',
    checkServerIdentity: (_: string, certificate: Parameters<typeof checkServerIdentity>[1]) => checkServerIdentity(name, certificate)
  }

  const socket = new WebSocket(`${scheme}://${inUrl(ip)}:${port}/${path.replace(/^\/|#.*/g, '')}`, {
    ...tlsOptions,
    headers: { Host: named.host },
    perMessageDeflate: false,
    maxPayload: MAX_MESSAGE_BYTES
  })
  const connection = connectionOver(socket, endpoint)

  try {
    await raceSignal(new Promise((resolve, reject) => {
      socket.on('open', resolve)
      socket.on('error', err => { reject(explain(err, name)) })
      socket.on('unexpected-response', (_, { statusCode, statusMessage = '' }) => {
        reject(new Error(`the server answered HTTP ${statusCode} ${printable(statusMessage)}`.trim() + ', and opened no WebSocket'))
      })
    }), signal)
  } catch (err) {
    socket.terminate()
    throw err
  }

  return connection
}

function inUrl (host: string): string {
  return host.includes(':') ? `[${host}]` : host
}

function connectionOver (socket: WebSocket, { multiaddr }: Endpoint): MultiaddrConnection {
  const connection = new RawConnection(multiaddr, {
    send: data => { socket.send(data) },
    abort: () => { socket.terminate() },
    close: () => {
      socket.close()

      // Otherwise a peer that ignores the close keeps the process for 30 seconds.
      setTimeout(() => { socket.terminate() }, CLOSE_TIMEOUT_MS).unref()
    }
  })

  socket.on('message', (data: Uint8Array) => { connection.onData(data) })
  socket.on('error', err => { connection.abort(err) })
  socket.on('close', () => { connection.onTransportClosed() })

  return connection
}

function explain (cause: NodeJS.ErrnoException, name: string): Error {
  const { code = '', message } = cause
  let reason

  if (code === 'ERR_TLS_CERT_ALTNAME_INVALID') {
    reason = `its certificate is for another name than ${name}`
  } else if (code === 'CERT_HAS_EXPIRED') {
    reason = 'its certificate has expired'
  } else if (code === 'CERT_NOT_YET_VALID') {
    reason = 'its certificate is not valid yet'
  } else if (UNTRUSTED.test(code)) {
    reason = `its certificate is not trusted (${message.split(';')[0]}). NODE_EXTRA_CA_CERTS adds an authority`
  } else if (code === 'EPROTO' || code.startsWith('ERR_SSL_')) {
    // OpenSSL's message is a line for its own developers, of which one field is for people.
    reason = `the server's TLS failed (${/SSL routines:[^:]*:([^:]+)/.exec(message)?.[1] ?? code}). One without TLS takes /ws alone`
  } else if (code.startsWith('HPE_')) {
    reason = 'the answer is not HTTP, so this is no WebSocket listener'
  }

  return reason == null ? cause : new Error(reason, { cause })
}
