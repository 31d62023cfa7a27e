import { HandshakeState, createSuite, patternFromName, requiredKeys } from 'libp2p-noise-hfs/noise'
import { equals } from 'uint8arrays/equals'
import type { HandshakeKeysInit, KeyPair, Role, Suite } from 'libp2p-noise-hfs/noise'

/** One finished handshake. */
export interface Run {
  /** Of all its messages. */
  bytes: number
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

  async function begin (): Promise<HandshakeState[]> {
    if (!suite.pattern.name.endsWith('fallback')) {
      return (['initiator', 'responder'] as const).map(role => new HandshakeState(suite, { role, ...keysOf(suite, role) }))
    }

    // A fallback takes over the first message of an earlier handshake, with the roles swapped.
    const earlier = createSuite({ ...suite, pattern: patternFromName(suite.pattern.name.replace('fallback', '')) })
    const alice = new HandshakeState(earlier, { role: 'initiator', allowFallback: true, ...keysOf(earlier, 'initiator', 'responder') })
    const bob = new HandshakeState(earlier, { role: 'responder', allowFallback: true, ...keysOf(earlier, 'responder', 'initiator') })
    await bob.readMessage(await alice.writeMessage())

    return [bob.fallback(suite, keysOf(suite, 'initiator')), alice.fallback(suite, keysOf(suite, 'responder'))]
  }

  return async () => {
    const [initiator, responder] = await begin()
    const started = performance.now()
    let bytes = 0

    while (initiator.next !== 'done') {
      const [writer, reader] = initiator.next === 'write' ? [initiator, responder] : [responder, initiator]
      const message = await writer.writeMessage()

      await reader.readMessage(message)
      bytes += message.length
    }

    const time = performance.now() - started
    const handshakeHash = initiator.handshakeHash as Uint8Array

    if (!equals(responder.split().decrypt(initiator.split().encrypt(handshakeHash)), responder.handshakeHash as Uint8Array)) {
      throw new Error('the two sides ended with different handshake hashes')
    }

    return { bytes, handshakeHash, time }
  }
}
