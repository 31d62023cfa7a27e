import { expect } from 'aegir/chai'
import * as fc from 'fast-check'
import { loadCipher, loadDh, loadHash, loadKem } from '../../src/crypto/index.ts'
import { hasDhKeys, isOneWay, senderOf, usesKem } from '../../src/noise/patterns/pattern.ts'
import { DecryptionError, InvalidConfigError, createSuite, formatPattern, listPatterns, parsePattern, patternFromName } from '../../src/noise.ts'
import { bytes, text, toHex } from '../fixtures/bytes.ts'
import { check } from './check.ts'
import { party, staticKeysFor } from './party.ts'
import type { StaticKeys } from './party.ts'
import type { Cipher, Pattern, Role, Suite, Token } from '../../src/noise.ts'

const FAMILIES: Token[][] = [
  ['e', 'e', 's', 'ee', 'es', 'se', 'ss'],
  ['e', 'e', 's', 'ee', 'es', 'se', 'ss', 'e1', 'e1', 'ekem1', 'ekem1'],
  ['e', 's', 'ekem', 'skem'],
  ['e', 'e', 's', 'ee', 'es', 'se', 'ss', 'ekem', 'skem']
]

function validated (pattern: Pattern): Pattern | undefined {
  try {
    return parsePattern(pattern.name, formatPattern(pattern))
  } catch (err) {
    expect(err).to.be.instanceOf(InvalidConfigError)
  }
}

/** Leaves out the tokens that no handshake could run. Whether the rest is safe is for the validator to say. */
function runnable (known: Role[], drafts: Token[][]): Pattern {
  const preMessages = { initiator: known.includes('initiator') ? ['s' as const] : [], responder: known.includes('responder') ? ['s' as const] : [] }
  const seen = new Set(known.map(role => `${role} s`))

  const messages = drafts.map((draft, index) => draft.filter(token => {
    const isDh = /^[es]{2}$/.test(token)
    const entry = isDh ? token : `${senderOf(index)} ${token}`
    const needs = isDh ? [`initiator ${token[0]}`, `responder ${token[1]}`] : []

    if (token.includes('kem')) {
      needs.push(`${senderOf(index + 1)} ${token.replace('kem', '')}`)
    }

    return token === 'psk' || (!seen.has(entry) && needs.every(key => seen.has(key)) && seen.add(entry))
  }))

  return { name: 'Random', preMessages, messages }
}

const invented = fc.tuple(fc.constantFrom(...FAMILIES), fc.subarray<Token>(['psk'])).chain(([tokens, psk]) => fc.tuple(
  fc.subarray<Role>(['initiator', 'responder']),
  fc.array(fc.array(fc.constantFrom(...tokens, ...psk), { maxLength: 7 }), { minLength: 1, maxLength: 4 })
)).map(([known, drafts]) => runnable(known, drafts))

const builtIn = fc.constantFrom(...Object.values(listPatterns()).flat()).map(name => patternFromName(name))
const validPatterns = fc.oneof({ weight: 20, arbitrary: invented }, { weight: 1, arbitrary: builtIn })
  .filter(pattern => validated(pattern) != null)
  .map(formatPattern)

describe('every pattern that validates', () => {
  const staticKeys = new Map<string, StaticKeys>()

  async function setUp (notation: string, cipher?: Cipher): Promise<[Suite, StaticKeys]> {
    const pattern = parsePattern('Random', notation)
    const suite = createSuite({
      pattern,
      dh: hasDhKeys(pattern) ? await loadDh('25519') : undefined,
      kem: usesKem(pattern) ? await loadKem('MLKEM768') : undefined,
      cipher: cipher ?? await loadCipher('ChaChaPoly'),
      hash: await loadHash('SHA256')
    })
    const keys = staticKeys.get(suite.keyAlgorithm.name) ?? await staticKeysFor(suite)
    staticKeys.set(suite.keyAlgorithm.name, keys)

    return [suite, keys]
  }

  /** Runs a handshake, checks it, and returns its messages. */
  async function complete (suite: Suite, keys: StaticKeys): Promise<Uint8Array[]> {
    const sides = [party(suite, 'initiator', keys), party(suite, 'responder', keys)]
    const messages = []

    for (const [index, length] of suite.messageLengths.entries()) {
      messages.push(await sides[index % 2].writeMessage(bytes('first')))

      expect(messages[index]).to.have.lengthOf(length + 'first'.length)
      expect(text(await sides[1 - index % 2].readMessage(messages[index]))).to.equal('first')
    }

    expect(toHex(sides[0].handshakeHash as Uint8Array)).to.equal(toHex(sides[1].handshakeHash as Uint8Array))

    const transports = sides.map(side => side.split())

    for (const sender of isOneWay(suite.pattern) ? [0] : [0, 1]) {
      expect(text(transports[1 - sender].decrypt(transports[sender].encrypt(bytes('first'))))).to.equal('first')
    }

    return messages
  }

  /** A new party hears the recorded messages of its peer, and goes as far as it can. */
  async function replayTo (role: Role, suite: Suite, keys: StaticKeys, messages: Uint8Array[]): Promise<void> {
    const side = party(suite, role, keys)

    try {
      for (const message of messages) {
        await (side.next === 'write' ? side.writeMessage(bytes('first')) : side.readMessage(message))
      }
    } catch (err) {
      expect(err).to.be.instanceOf(DecryptionError)

      return
    }

    if (role === 'initiator' || !isOneWay(suite.pattern)) {
      side.split().encrypt(bytes('other'))
    }
  }

  it('completes, with the lengths that its suite predicts', async () => {
    await check(150, validPatterns, async notation => {
      await complete(...await setUp(notation))
    })
  })

  it('never repeats a key and nonce when the peer\'s messages are replayed', async () => {
    const real = await loadCipher('ChaChaPoly')

    await check(200, validPatterns, async notation => {
      const uses: string[] = []
      const [suite, keys] = await setUp(notation, {
        name: real.name,
        decrypt: (...args) => real.decrypt(...args),
        encrypt (key, nonce, ...rest) {
          uses.push(`${toHex(key)} ${nonce}`)

          return real.encrypt(key, nonce, ...rest)
        }
      })
      const messages = await complete(suite, keys)

      await replayTo('initiator', suite, keys, messages)
      await replayTo('responder', suite, keys, messages)

      expect(uses.length - new Set(uses).size, 'repeated uses').to.equal(0)
    })
  })
})
