// The policy's entries in the datastore. Nodes of different releases can share a store, so this format must stay as it is.
//
// Each value is a JSON object. An entry for a peer has the peer's name after its prefix: see `nameOf`. The key alone marks
// the peer, pins it or puts it in rollback. libp2p's peer store won't do, since it expires peers and overwrites their metadata.

/** `{"protocol":"/noise-mlkem768-hfs/0.2.0","since":"2026-01-31T12:00:00.000Z","dialed":true,"host":"192.0.2.1"}`: see `Mark`. */
export const MARKS = '/libp2p-noise-hfs/post-quantum-peers/v1/'

/** `{"fingerprint":"<40 hex digits>","since":"<time>"}`. A pin has its own entry, since a mark may be evicted or overwritten unread. */
export const PINS = '/libp2p-noise-hfs/pinned-peers/v1/'

/** `{"since":"<time>"}`. The peer gets no mark and no pin while this entry exists. */
export const ROLLBACKS = '/libp2p-noise-hfs/rollback-peers/v1/'

/** `{}`. Clearing one mark or pin leaves such a record, so that other nodes don't take the entry for lost and write it again. */
export const CLEARED_MARKS = '/libp2p-noise-hfs/cleared-peers/v1/'
export const CLEARED_PINS = '/libp2p-noise-hfs/unpinned-peers/v1/'

/** `{"token":"<random>","running":false}`. `clearKnownPeers` writes one new token, and no record for each peer. */
export const CLEARING = '/libp2p-noise-hfs/ledger/v1/clearing'

/** `{"entries":<marks and cleared marks>,"clearing":"<token>"}`. The count is valid only while that token is the latest. */
export const COUNT = '/libp2p-noise-hfs/ledger/v1/count'

/** `{}`. Finding this key shows that a store with no count can be read. */
export const CHECK = '/libp2p-noise-hfs/ledger/v1/check'

/** The fields of all the values above. */
export interface StoredRecord {
  protocol?: string
  since?: string
  dialed?: boolean
  host?: string
  fingerprint?: string
  token?: string
  running?: boolean
  entries?: number
  clearing?: string
}

/** Drops each field that has the wrong type. Unknown fields stay, since a later release may have written them. */
export function parseRecord (value: Uint8Array): StoredRecord {
  try {
    return Object.fromEntries(Object.entries(JSON.parse(new TextDecoder().decode(value))).filter(isWellTyped))
  } catch {
    return {}
  }
}

function isWellTyped ([field, value]: [string, unknown]): boolean {
  switch (field) {
    case 'protocol': case 'since': case 'host': case 'fingerprint': case 'token': case 'clearing':
      return typeof value === 'string'
    case 'dialed': case 'running':
      return typeof value === 'boolean'
    case 'entries':
      return Number.isSafeInteger(value)
    default:
      return true
  }
}
