// What the policy reads from its datastore, which other programs and a damaged disk can change.
import assert from 'node:assert/strict'
import { generateKeyPairFromSeed } from '@libp2p/crypto/keys'
import { peerIdFromPrivateKey } from '@libp2p/peer-id'
import { nameOf } from '../../src/libp2p/policy/marks/mark.ts'
import { PeerMarks } from '../../src/libp2p/policy/marks/peer-marks.ts'
import { HYBRID_PROTOCOL } from '../../src/libp2p/protocols.ts'
import { patterned } from '../fixtures/bytes.ts'
import { JSON_WORDS, once, withEachFieldWrong } from './target.ts'
import type { Target } from './target.ts'
import type { MarkDatastore } from '../../src/libp2p/policy/interface.ts'

const ROOT = '/libp2p-noise-hfs/'
const MARKS = `${ROOT}post-quantum-peers/v1/`
const PINS = `${ROOT}pinned-peers/v1/`
const ROLLBACKS = `${ROOT}rollback-peers/v1/`
const PREFIXES = [MARKS, PINS, ROLLBACKS, `${ROOT}cleared-peers/v1/`, `${ROOT}unpinned-peers/v1/`]
const MARK = { protocol: HYBRID_PROTOCOL, since: '2026-01-01T00:00:00.000Z', dialed: false, host: '127.0.0.1' }

const peers = once(async () => Promise.all([0, 1, 2].map(async seed => peerIdFromPrivateKey(await generateKeyPairFromSeed('Ed25519', patterned(32, seed))))))

function storeOver (data: Map<string, Uint8Array>): MarkDatastore {
  return {
    queryKeys: ({ prefix }) => [...data.keys()].filter(key => key.startsWith(prefix)).map(key => ({ toString: () => key })),
    has: key => data.has(String(key)),
    get: key => data.get(String(key)) ?? assert.fail('a missing key was read'),
    batch: () => ({
      put (key, value) { data.set(String(key), value) },
      delete (key) { data.delete(String(key)) },
      commit () {}
    })
  }
}

/** Starts and stops the policy's marks around `use`. */
async function withMarks (data: Map<string, Uint8Array>, limit: number, use: (marks: PeerMarks) => Promise<void>): Promise<void> {
  const warnings: string[] = []
  const marks = new PeerMarks({
    datastore: storeOver(data), limit, rollbacks: [], pins: new Map(), seesProofs: () => true, warn: message => warnings.push(message), onUnsaved () {}
  })

  await marks.start()
  await use(marks)
  await marks.stop()
  warnings.forEach(message => { assert.doesNotMatch(message, /[^ -~]|could not|lost (?!\d+ marks|marks)/) })
}

/** The input is the value of a mark in a full store. The key alone marks a peer, and no value may keep a dialed peer from its mark. */
export const storedMark: Target = {
  inputs: 20_000,
  maxLength: 200,
  words: [...JSON_WORDS, '/tls/1.0.0'],
  seeds: () => [JSON.stringify({ ...MARK, dialed: true }), ...withEachFieldWrong(MARK)],
  async run (input) {
    const [marked, newcomer] = await peers()
    const data = new Map([[MARKS + nameOf(marked), input]])

    await withMarks(data, 1, async marks => {
      await marks.lookUp(marked)
      assert(marks.has(marked), 'a value unmarked its peer')
      assert.equal(typeof await marks.protocolOf(marked), 'string')
      marks.add(newcomer, { mark: { ...MARK, dialed: true }, isBest: true })
    })

    const stored = parse(input)

    assert(data.has(MARKS + nameOf(newcomer)) || stored.dialed === true, 'a dialed peer went unmarked')
    assert(data.has(MARKS + nameOf(marked)) || stored.dialed === false, 'only a stranger may be evicted')
  }
}

/** The input is the value of a pin, and of another peer's rollback entry. A damaged pin must refuse every key. */
export const storedPin: Target = {
  inputs: 20_000,
  maxLength: 200,
  words: JSON_WORDS,
  seeds: () => withEachFieldWrong({ fingerprint: 'a1'.repeat(20), since: MARK.since }),
  async run (input) {
    const [pinned, rolledBack] = await peers()
    const { fingerprint } = parse(input)
    const isWhole = typeof fingerprint === 'string' && /^[0-9a-f]{40}$/.test(fingerprint)

    await withMarks(new Map([[PINS + nameOf(pinned), input], [PINS + nameOf(rolledBack), input], [ROLLBACKS + nameOf(rolledBack), input]]), 10, async marks => {
      await (isWhole ? marks.pins.lookUp(pinned) : assert.rejects(marks.pins.lookUp(pinned), /its stored pin is damaged/))
      assert.deepEqual(marks.pins.of(pinned), isWhole ? [fingerprint] : [])
      assert.equal(marks.pins.of(rolledBack), undefined)
    })
  }
}

/** The input is both of the ledger's records. The store then loses a mark, which must not pass for a clearing. */
export const storedLedger: Target = {
  inputs: 20_000,
  maxLength: 200,
  words: JSON_WORDS,
  seeds: () => withEachFieldWrong({ entries: 2, clearing: '1-2', token: '1-2', running: false }),
  async run (input) {
    const [peer] = await peers()
    const key = MARKS + nameOf(peer)
    const data = new Map([key, `${ROOT}ledger/v1/count`, `${ROOT}ledger/v1/clearing`].map(name => [name, input]))

    await withMarks(data, 10, async marks => {
      await marks.list()
      data.delete(key)
      await marks.lookUp(peer)
      assert(marks.has(peer), 'a lost mark was taken for a cleared one')
    })
  }
}

/** The input chooses a prefix, and is the rest of a key. A stray key must not hide a marked peer, or add one. */
export const storedKey: Target = {
  inputs: 20_000,
  maxLength: 200,
  seeds: async () => Promise.all(PREFIXES.map(async (_, i) => String.fromCharCode(i) + nameOf((await peers())[1]))),
  async run (input) {
    const [peer] = await peers()
    const name = input.toString('utf8', 1)
    const data = new Map([MARKS + nameOf(peer), PREFIXES[(input[0] ?? 0) % PREFIXES.length] + name].map(key => [key, new Uint8Array()]))

    await withMarks(data, 10, async marks => {
      const listed = [...await marks.list(), ...await marks.listRollbacks()].map(nameOf)

      assert.deepEqual(listed.filter(other => other !== name), [nameOf(peer)].filter(other => other !== name))
    })
  }
}

function parse (value: Buffer): Record<string, unknown> {
  try {
    return { ...JSON.parse(new TextDecoder().decode(value)) }
  } catch {
    return {}
  }
}
