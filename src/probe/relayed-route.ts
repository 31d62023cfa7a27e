import { CLASSICAL_PROTOCOL, TLS_PROTOCOL } from '../libp2p/protocols.ts'
import { lookUp } from './dial.ts'
import { HYBRID_PROTOCOLS } from './protocols.ts'
import { RelayLink } from './relay-link.ts'
import { directRoute } from './route.ts'
import type { Circuit } from './address.ts'
import type { Handshaker } from './handshake.ts'
import type { Handshakers } from './handshakers.ts'
import type { Opened, Route, RouteInit } from './route.ts'
import type { PrivateKey } from '@libp2p/interface'

export interface RelayedRoute extends Route {
  /** Set if the lasting identity could not be used. */
  note: string | undefined
  close(): void
}

const NO_LASTING_IDENTITY = 'its relay takes no /noise connection and would mark the probe on another, so --identity was not used here'

/**
 * A relay tells the peer who is dialing, and the peer expects that identity in each handshake. So all of them use one key.
 * The peer doesn't mark it, since a node that uses a relay has a muxer and so opens no connection to the probe.
 * The relay marks a key that connects post-quantum, so a lasting identity must reach it on /noise. The same is best for
 * `--strict` too, since a peer that shares its datastore with the relay would refuse a key that the relay has marked.
 */
export async function relayedRoute (circuit: Circuit, handshakers: Handshakers, init: RouteInit & { strict: boolean }): Promise<RelayedRoute> {
  const { identities, relayKeys, pacer, milliseconds, strict } = init
  const noise: Array<[string, Handshaker]> = [[CLASSICAL_PROTOCOL, handshakers.classical(CLASSICAL_PROTOCOL) as Handshaker]]
  const strong = [...HYBRID_PROTOCOLS, TLS_PROTOCOL].map(id => [id, handshakers.strong(id)]).filter(([, handshaker]) => handshaker != null)

  /** Any of the relay's addresses will do, since the verdict is not on the relay. */
  async function openLink (privateKey: PrivateKey, choices: Array<[string, Handshaker]>): Promise<RelayLink> {
    let failure: unknown

    for (const ip of await lookUp(circuit.relay, milliseconds)) {
      try {
        const route = directRoute(circuit.relay, ip, init)

        return await RelayLink.open({ circuit, route, privateKey, handshakers: new Map(choices), milliseconds })
      } catch (err) {
        failure ??= err
      }
    }

    throw failure
  }

  const throwaway = await relayKeys(circuit.relay.multiaddr.toString())
  const firstKey = identities.lasting ? identities.classical : throwaway
  const classicalLink = identities.lasting || strict ? await openLink(firstKey, noise).catch(() => undefined) : undefined
  const privateKey = classicalLink == null ? throwaway : firstKey
  const link = classicalLink ?? await openLink(privateKey, [...strong as typeof noise, ...noise]).catch(blameRelay)

  async function open (): Promise<Opened> {
    await pacer.turn(circuit.multiaddr)

    const signal = AbortSignal.timeout(milliseconds)

    return { connection: await link.connect(signal).catch(blameRelay), signal }
  }

  return {
    identities: { strong: privateKey, classical: privateKey, lasting: false },
    isRelayed: true,
    note: identities.lasting && classicalLink == null ? NO_LASTING_IDENTITY : undefined,
    open,
    close: () => { link.close() }
  }
}

function blameRelay (cause: Error): never {
  throw new Error(`the relay failed: ${cause.message}`, { cause })
}
