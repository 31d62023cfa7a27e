// What the entries of `protocols` must not do to each other.
import { InvalidConfigError } from '../errors.ts'
import { fingerprint } from '../noise/fingerprint.ts'
import { checkAs } from '../noise/handshake-init.ts'
import { idOfPsk, twoHashes } from '../noise/one-hash.ts'
import { peerOf, requiredKeys } from '../noise/patterns/pattern.ts'
import { layoutOf } from '../noise/suite.ts'
import type { ChannelProtocol } from './init.ts'
import type { Role } from '../noise/patterns/pattern.ts'

/** Each entry has passed its own checks. */
export function checkList (protocols: readonly ChannelProtocol[], role: Role): void {
  if (protocols.length > 1) {
    checkRepeats(protocols, role)
    checkAnonymous(protocols, role)
    checkHashes(protocols, role)
  }
}

/** A responder finds the right one of several entries by trying each on the first message. */
function checkRepeats (protocols: readonly ChannelProtocol[], role: Role): void {
  const seen = new Set<string>()

  for (const protocol of protocols) {
    const { name } = protocol.suite
    const id = role === 'initiator' ? name : [name, ...keysOfFirstMessage(protocol)].join(' ')

    if (seen.has(id)) {
      const reason = role === 'initiator'
        ? 'an initiator can try only one set of keys'
        : "the two must differ in a key that the first message depends on, such as the responder's in IK"

      throw new InvalidConfigError(`protocols has ${name} twice: ${reason}`)
    }

    seen.add(id)
  }
}

/** Names the responder's keys that must be right for the first message to decrypt. */
function keysOfFirstMessage ({ suite, staticKeyPair, remoteStaticKey, psks }: ChannelProtocol): string[] {
  const { pattern, keyAlgorithm } = suite

  if (layoutOf(suite).messages[0].protection === 'clear') {
    return []
  }

  const ownKey = pattern.preMessages.responder.includes('s') ? staticKeyPair?.publicKey : undefined
  const publicKeys = [ownKey, remoteStaticKey].filter(key => key != null)
  const pskCount = pattern.messages[0].filter(token => token === 'psk').length

  return [...publicKeys.map(key => fingerprint(keyAlgorithm.name, key)), ...(psks ?? []).slice(0, pskCount).map(idOfPsk)]
}

/** The peer picks the entry, so an anonymous one would let it avoid the checks of the others. */
function checkAnonymous (protocols: readonly ChannelProtocol[], role: Role): void {
  const asksForKey = ({ suite }: ChannelProtocol): boolean => requiredKeys(suite.pattern, peerOf(role)).staticKeyPair
  const asksForPsk = ({ suite }: ChannelProtocol): boolean => requiredKeys(suite.pattern, role).psks > 0
  const withKey = protocols.find(asksForKey)
  const withPsk = protocols.find(asksForPsk)

  for (const protocol of protocols) {
    const stricter = withKey ?? (asksForPsk(protocol) ? undefined : withPsk)

    if (stricter != null && !asksForKey(protocol) && protocol.allowAnonymous !== true) {
      throw new InvalidConfigError(
        `the peer has no static key in ${protocol.suite.name}, so it could pick that to avoid the ` +
        `${stricter === withKey ? 'check of its key' : 'psk'} in ${stricter.suite.name}: remove the entry, or give it allowAnonymous: true`
      )
    }
  }
}

/** This compares bytes, and so finds the copies that `tieToHash` can't. */
function checkHashes (protocols: readonly ChannelProtocol[], role: Role): void {
  const hashes = new Map<string, string>()

  function tie (id: string, what: string, hash: string): void {
    const first = hashes.get(id) ?? hash

    if (first !== hash) {
      throw twoHashes(what, first, hash)
    }

    hashes.set(id, hash)
  }

  for (const { suite, staticKeyPair, remoteStaticKey, psks } of protocols) {
    checkAs(suite, role, () => {
      for (const key of [staticKeyPair?.publicKey, remoteStaticKey].filter(key => key != null)) {
        const id = fingerprint(suite.keyAlgorithm.name, key)

        tie(id, `the static key ${id}`, suite.hash.name)
      }

      for (const psk of psks ?? []) {
        tie(idOfPsk(psk), 'a psk', suite.hash.name)
      }
    })
  }
}
