import { circuitRelayServer } from '@libp2p/circuit-relay-v2'
import { noiseHFS } from 'libp2p-noise-hfs'
import { startListener } from './listener.ts'
import type { Listener } from './listener.ts'

/** Where two tabs meet. It carries their WebRTC offer and answer, and none of their messages. */
export async function startCircuitRelay (): Promise<Listener> {
  // Every load of the page takes a reservation, which outlasts the page. The default allows 15.
  return startListener([noiseHFS()], { relay: circuitRelayServer({ reservations: { maxReservations: 10_000 } }) })
}
