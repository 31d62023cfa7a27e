import { expect } from 'aegir/chai'
import { HYBRID_XX, PQ_XX, XX, XX_HFS, isOneWay } from '../../src/noise/patterns/pattern.ts'
import { layoutOf } from '../../src/noise/suite.ts'
import { HandshakeState, PeerError, formatPattern, listPatterns, parsePattern, patternFromName, suiteFromName } from '../../src/noise.ts'
import { failureOf } from '../fixtures/async.ts'
import { bytes, flipBit, patterned, text } from '../fixtures/bytes.ts'
import { allPatternNames, keysFor, parties, protocolName, shakeHands, withLastPsk } from '../fixtures/parties.ts'

/** Runs the handshake, and one transport message in each direction that the pattern has. */
async function converse (sides: HandshakeState[], tamper?: Parameters<typeof shakeHands>[1]): Promise<Uint8Array[]> {
  const messages = await shakeHands(sides, tamper)
  const [a, b] = sides.map(side => side.split())

  expect(text(b.decrypt(a.encrypt(bytes('ping'))))).to.equal('ping')

  if (!isOneWay(sides[0].suite.pattern)) {
    expect(text(a.decrypt(b.encrypt(bytes('pong'))))).to.equal('pong')
  }

  return messages
}

describe('patterns', () => {
  it('has 38 classical ones, 13 of PQNoise, 35 with hfs and 12 of the hybrid family', () => {
    expect(Object.values(listPatterns()).map(names => new Set(names).size)).to.deep.equal([38, 13, 35, 12])
  })

  it('gives the encrypter the same patterns as the table', () => {
    expect(['XX', 'XXhfs', 'pqXX', 'hybridXX'].map(name => patternFromName(name))).to.deep.equal([XX, XX_HFS, PQ_XX, HYBRID_XX])
  })

  for (const [name, notation] of Object.entries({
    IKhfs: '<- s\n...\n-> e, es, e1, s, ss\n<- e, ee, ekem1, se',
    KKhfs: '-> s\n<- s\n...\n-> e, es, e1, ss\n<- e, ee, ekem1, se',
    INhfs: '-> e, e1, s\n<- e, ee, ekem1, se',
    'XXpsk0+psk3': '-> psk, e\n<- e, ee, s, es\n-> s, se, psk',
    'XXhfs+psk3': '-> e, e1\n<- e, ee, ekem1, s, es\n-> s, se, psk',
    pqXXpsk3: '-> e\n<- ekem, s\n-> skem, s, psk\n<- skem',
    pqKN: '-> s\n...\n-> e\n<- ekem, skem',
    hybridIKpsk1: '<- s\n...\n-> skem, e, es, s, ss, psk\n<- ekem, skem, e, ee, se',
    pqN: '<- s\n...\n-> skem',
    'XXpsk2+fallback': '<- e\n...\n-> e, ee, s, se, psk\n<- s, es',
    'XXfallback+psk2': '<- e\n...\n-> e, ee, s, se\n<- s, es, psk',
    XXfallback: '<- e\n...\n-> e, ee, s, se\n<- s, es'
  })) {
    it(`derives ${name}, which then completes`, async () => {
      expect(formatPattern(patternFromName(name))).to.equal(notation)
      expect(parsePattern(name, notation)).to.deep.equal(patternFromName(name))

      if (!name.includes('fallback')) {
        await converse(await parties(await suiteFromName(protocolName(name))))
      }
    })
  }

  it('puts the known totals on the wire', async () => {
    const totals = { NN: [80, 2288, 2368], XX: [192, 6928, 2480], IK: [144, 5696, 2448], KK: [96, 4496, 2400] }

    for (const [base, expected] of Object.entries(totals)) {
      for (const [family, name] of [base, `pq${base}`, `${base}hfs`].entries()) {
        const messages = await shakeHands(await parties(await suiteFromName(protocolName(name))))

        expect(messages.reduce((sum, message) => sum + message.length, 0), name).to.equal(expected[family])
      }
    }
  })

  for (const name of allPatternNames()) {
    it(`${name} completes, and catches a flipped bit, a swapped message, a wrong known key and a wrong psk`, async () => {
      const suite = await suiteFromName(protocolName(name))
      const keys = await keysFor(suite)
      const start = (): HandshakeState[] => keys.map(init => new HandshakeState(suite, init))
      const caught = async (...args: Parameters<typeof converse>): Promise<void> => { expect(await failureOf(converse(...args))).to.be.instanceOf(PeerError) }

      const sides = start()
      const earlier = await converse(sides)

      expect(earlier.map(message => message.length)).to.deep.equal(suite.messageLengths)
      expect(sides[0].handshakeHash).to.have.lengthOf(32).and.deep.equal(sides[1].handshakeHash)
      expect(sides.map(side => side.remoteStaticKey)).to.deep.equal([keys[1], keys[0]].map(init => init.staticKeyPair?.publicKey))

      for (const target of earlier.keys()) {
        for (const offset of [0, earlier[target].length >> 1, -1]) {
          await caught(start(), (message, index) => index === target ? flipBit(message, offset) : message)
        }

        await caught(start(), (message, index) => index === target ? earlier[target] : message)
      }

      for (const side of [0, 1].filter(side => keys[side].remoteStaticKey != null)) {
        const { publicKey } = await suite.keyAlgorithm.generateKeyPair()

        await caught(keys.map((init, i) => new HandshakeState(suite, i === side ? { ...init, remoteStaticKey: publicKey } : init)))
      }

      const pskSuite = await suiteFromName(protocolName(withLastPsk(name)))

      await converse(await parties(pskSuite))
      await caught(await parties(pskSuite, { psks: [patterned(32, 9)] }))
    })
  }

  it('runs every algorithm in every family', async () => {
    for (const name of [
      'Noise_XX_448_AESGCM_BLAKE2b', 'Noise_XXhfs_448+MLKEM1024_AESGCM_SHA512', 'Noise_IKhfs_25519+M512_ChaChaPoly_BLAKE2s',
      'Noise_pqIK_MLKEM512_AESGCM_BLAKE2b', 'Noise_pqXX_M1024_ChaChaPoly_SHA512', 'Noise_hybridKK_448+M512_AESGCM_SHA512'
    ]) {
      const suite = await suiteFromName(name)

      expect(suite.name).to.equal(name)
      await converse(await parties(suite))
    }
  })

  it('hashes a KEM\'s name as it is written', async () => {
    const [a] = await parties(await suiteFromName('Noise_pqNN_M768_ChaChaPoly_SHA256'))
    const [, b] = await parties(await suiteFromName('Noise_pqNN_MLKEM768_ChaChaPoly_SHA256'))

    expect(await failureOf(shakeHands([a, b]))).to.have.property('name', 'DecryptionError')
  })

  it('runs a pattern of one\'s own, with modifiers', async () => {
    const pattern = parsePattern('IKlate', 'IKlate:\r\n  <- s\r\n  ...\r\n  -> e, es, s, ss, e1\r\n  <- e, ee, ekem1, se\r\n')
    const suite = await suiteFromName('Noise_IKlatepsk2_25519+MLKEM768_ChaChaPoly_SHA256', { patterns: [pattern] })

    expect(suite.pattern.messages[1]).to.deep.equal(['e', 'ee', 'ekem1', 'se', 'psk'])
    await converse(await parties(suite))
  })

  it('says what protects each field', async () => {
    for (const [name, expected] of Object.entries({
      IXpsk2: 'clear no-secret no-secret / clear classical classical',
      NKpsk2: 'clear classical / clear classical',
      'NNhfs+psk0': 'clear classical classical / clear classical post-quantum',
      NNpsk0: 'clear classical / clear classical'
    })) {
      const { messages } = layoutOf(await suiteFromName(protocolName(name)))
      const sent = messages.map(message => [...message.steps.filter(step => step.fields.length > 0), message])

      expect(sent.map(fields => fields.map(field => field.protection).join(' ')).join(' / '), name).to.equal(expected)
    }
  })

  it('joins a modifier with "+" to a pattern of one\'s own whose name ends in one', () => {
    const own = [parsePattern('Zhfs', '-> e, e1\n<- e, ee, ekem1')]

    expect(['Zhfs', 'Zhfs+psk2'].map(name => patternFromName(name, own).messages[1].join())).to.deep.equal(['e,ee,ekem1', 'e,ee,ekem1,psk'])
    expect(() => patternFromName('Zhfspsk2', own)).to.throw(/write Zhfs\+psk2$/)
  })

  it('refuses a name that would not fit in a protocol name, and what is no text', () => {
    expect(() => parsePattern('A_B', '-> e\n<- e, ee')).to.throw(/only letters, digits/)
    expect(() => parsePattern('A', undefined as any)).to.throw(/both strings/)
    expect(() => patternFromName('X'.repeat(256))).to.throw(/at most 255/)
  })

  it('reads the Bob-initiated form', () => {
    expect(parsePattern('XXfallback', '-> e\n...\n<- e, ee, s, es\n-> s, se')).to.deep.equal(patternFromName('XXfallback'))
  })

  for (const [notation, fault] of [
    ['', /no message/],
    ['=> e', /must start with/],
    ['-> e\n-> e', /alternate/],
    ['-> s\n-> e\n...\n-> e\n<- e, ee', /at most one pre-message/],
    ['-> e, x', /"x" in message 1 is not a token/],
    ['-> e\n<- e', /mixes no secret/],
    ['-> e, ee', /responder's "e".*rule 1/],
    ['-> e, skem', /responder's "s".*rule 1/],
    ['-> e\n<- e, ee, ekem1', /initiator's "e1".*rule 1/],
    ['-> e, e\n<- e, ee', /rule 2/],
    ['-> s\n...\n-> e, s\n<- e, ee', /rule 2/],
    ['-> e\n<- e, ee, ee', /rule 3/],
    ['-> s\n<- e, se', /initiator encrypts transport messages after "se" without "ee"/],
    ['-> s\n<- s\n...\n-> e, ss', /after "ss" without "es"/],
    ['<- s\n...\n-> e, es\n<- e', /responder encrypts .* after "es" without "ee"/],
    ['-> s\n<- s\n...\n-> e, es, ss\n<- e, ee', /after "ss" without "se"/],
    ['-> psk, s, e\n<- e, ee', /under a psk pattern.*9\.3/],
    ['-> e\n<- s, psk, e', /responder encrypts "s" .* under a psk pattern/],
    ['-> psk, e\n<-', /responder encrypts .* under a psk pattern/],
    ['<- s\n...\n-> skem\n<-', /none of its own randomness/],
    ['<- s\n...\n-> e, es, e1\n<- ekem1, e, ee', /responder encrypts "ekem1" in message 2 after "es" without "ee"/],
    ['-> s\n<- s\n...\n-> e\n<- e, ee\n-> ss, e1, es\n<- se, ekem1', /initiator encrypts "e1" in message 3 after "ss" without "es"/],
    ['-> e, e1\n<- e, ee', /gets no "ekem1"/],
    ['-> e, e1\n<- ekem, ekem1', /can't stand with hfs/],
    ['-> s\n<- s\n...\n-> e, es\n<- skem, e, ee', /responder encrypts "skem" .* none of its own randomness/],
    ['<- s\n...\n-> skem, e, es\n<- ekem, e', /responder encrypts the payload .* after "es" without "ee"/],
    ['-> ee\n...\n-> e\n<- e, ee', /pre-message must be/]
  ] as Array<[string, RegExp]>) {
    it(`refuses ${JSON.stringify(notation)}`, () => {
      expect(() => parsePattern('Z', notation)).to.throw(fault).with.property('name', 'InvalidConfigError')
    })
  }

  it('refuses a psk before a leading skem, and no other psk on a built-in pattern', () => {
    const refused = allPatternNames().flatMap(name => [0, ...patternFromName(name).messages.map((_, i) => i + 1)]
      .map(position => `${name}${name.endsWith('hfs') ? '+' : ''}psk${position}`))
      .filter(name => {
        try {
          return patternFromName(name) == null
        } catch (err: any) {
          return expect(err.message).to.match(/under a psk pattern/)
        }
      })

    expect(refused).to.deep.equal(['pqNpsk0', 'pqNKpsk0', 'pqKKpsk0', 'pqXKpsk0', 'pqIKpsk0', 'hybridNKpsk0', 'hybridKKpsk0', 'hybridXKpsk0', 'hybridIKpsk0'])
  })
})
