import { dial } from './dial.ts'
import type { Endpoint } from './address.ts'
import type { Identities, RelayKeys } from './identity.ts'
import type { Pacer } from './pacer.ts'
import type { MultiaddrConnection } from '@libp2p/interface'

/** A raw connection, and the signal that ends its time. */
export interface Opened {
  connection: MultiaddrConnection
  signal: AbortSignal
}

/** The way to one listener. */
export interface Route {
  identities: Identities
  isRelayed: boolean

  /** Waits for its turn. It gives nothing if the peer accepted the connection and at once reset it. */
  open(): Promise<Opened | undefined>
}

export interface RouteInit {
  identities: Identities
  relayKeys: RelayKeys
  pacer: Pacer

  /** For each connection. */
  milliseconds: number
}

export function directRoute (endpoint: Endpoint, ip: string, { identities, pacer, milliseconds }: RouteInit): Route {
  async function open (): Promise<Opened | undefined> {
    const giveTurnBack = await pacer.turn(endpoint.multiaddr)
    const signal = AbortSignal.timeout(milliseconds)

    const connection = await dial(endpoint, ip, milliseconds).catch(err => {
      giveTurnBack()
      throw err
    })

    return connection == null ? undefined : { connection, signal }
  }

  return { identities, isRelayed: false, open }
}
