import { HandshakeState, createSuite, patternFromName, requiredKeys } from 'libp2p-noise-hfs/noise'
import { equals } from 'uint8arrays/equals'
import type { HandshakeInit, HandshakeKeysInit, KeyPair, Role, Suite, TraceEvent } from 'libp2p-noise-hfs/noise'

/** One finished handshake. */
export interface Run {
  /** The trace of whichever side was writing. */
  events: TraceEvent[]
  handshakeHash: Uint8Array
  /** For both sides together, in milliseconds. */
  time: number
}

/** Runs both sides of one suite's handshake, as often as asked, with the same static keys. */
export async function createRunner (suite: Suite): Promise<() => Promise<Run>> {
  const psk = crypto.getRandomValues(new Uint8Array(32))
  const pairs: Record<Role, KeyPair> = {
    initiator: await suite.keyAlgorithm.generateKeyPair(),
    responder: await suite.keyAlgorithm.generateKeyPair()
  }

  function keysOf ({ pattern }: Suite, role: Role, owner = role): HandshakeKeysInit {
    const required = requiredKeys(pattern, role)

    return {
      staticKeyPair: required.staticKeyPair ? pairs[owner] : undefined,
      remoteStaticKey: required.remoteStaticKey ? pairs[owner === 'initiator' ? 'responder' : 'initiator'].publicKey : undefined,
      psks: Array.from({ length: required.psks }, () => psk)
    }
  }

  async function begin (trace: HandshakeInit['trace']): Promise<HandshakeState[]> {
    if (!suite.pattern.name.endsWith('fallback')) {
      return (['initiator', 'responder'] as const).map(role => new HandshakeState(suite, { role, trace, ...keysOf(suite, role) }))
    }

    // A fallback takes over the first message of an earlier handshake, with the roles swapped.
    const earlier = createSuite({ ...suite, pattern: patternFromName(suite.pattern.name.replace('fallback', '')) })
    const alice = new HandshakeState(earlier, { role: 'initiator', allowFallback: true, ...keysOf(earlier, 'initiator', 'responder') })
    const bob = new HandshakeState(earlier, { role: 'responder', allowFallback: true, ...keysOf(earlier, 'responder', 'initiator') })
    await bob.readMessage(await alice.writeMessage())

    return [bob.fallback(suite, { trace, ...keysOf(suite, 'initiator') }), alice.fallback(suite, { trace, ...keysOf(suite, 'responder') })]
  }

  return async () => {
    const events: TraceEvent[] = []
    const [initiator, responder] = await begin(event => events.push(event))
    const started = performance.now()

    while (initiator.next !== 'done') {
      const [writer, reader] = initiator.next === 'write' ? [initiator, responder] : [responder, initiator]
      await reader.readMessage(await writer.writeMessage())
    }

    const time = performance.now() - started
    const handshakeHash = initiator.handshakeHash as Uint8Array

    if (!equals(responder.split().decrypt(initiator.split().encrypt(handshakeHash)), responder.handshakeHash as Uint8Array)) {
      throw new Error('the two sides ended with different handshake hashes')
    }

    return { events: events.filter(({ action }) => action === 'write'), handshakeHash, time }
  }
}
