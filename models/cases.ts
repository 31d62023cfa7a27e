// What is asked of the models, and what the answer must be.

export interface Case {
  name: string
  /** @default 'libp2p.vp' */
  model?: string
  /** The names that select the model's `@` lines. */
  set: string[]
  /** How many times each side runs the protocol at once: 1 unless given. The cost grows steeply. */
  runs?: number
  queries: string[]
  /** Makes this a control: every query must fail, by an attack whose trace matches each of these. */
  attack?: RegExp[]
}

const SECRET = ['confidentiality? data_d', 'confidentiality? data_l']
const AUTHENTIC = ['authentication? Dialer -> Listener: frame_d', 'authentication? Listener -> Dialer: frame_l']

// The dialer's signature stands for its identity, since the attacker is told both peer ids.
const DIALER_HIDDEN = 'confidentiality? sig_d'

// A side that has gone on with the connection holds its peer's true list of encrypters.
const TRUE_LISTS = [
  'equivalence? rlist_d, list_l[precondition[Dialer -> Listener: payload_d]]',
  'equivalence? rlist_l, list_d[precondition[Listener -> Dialer: frame_l]]'
]

// A side that has gone on knows truly whether its peer tunnels.
const TRUE_WORDS = [
  'equivalence? heard_l, tunnels_d[precondition[Listener -> Dialer: answer]]',
  'equivalence? heard_d, tunnels_l[precondition[Dialer -> Listener: goes_on]]'
]

// What a side's own pin gives it: only its peer reads what it sends, and what it accepts is its peer's.
const FOR_DIALER = [SECRET[0], AUTHENTIC[1]]
const FOR_LISTENER = [SECRET[1], AUTHENTIC[0]]

// The side without a pin gets the same, but only on a connection that its peer has gone on with.
const IF_DIALER_ACCEPTS = FOR_LISTENER.map(query => `${query}[precondition[Dialer -> Listener: payload_d]]`)
const IF_LISTENER_ACCEPTS = FOR_DIALER.map(query => `${query}[precondition[Listener -> Dialer: frame_l]]`)

// Both sides send the ML-DSA proof, and the attacker has every X25519 result and both Ed25519 scalars from the start.
const PROOFS = ['hybrid', 'ml-dsa', 'no-x25519', 'ed25519-now']
const BOTH_PIN = [...PROOFS, 'dialer-pins', 'listener-pins']

const FORGED_PAYLOAD = /replaces [^(]*payload_/

// A proof by some key that the attacker holds, which is neither peer's ML-DSA key.
const OWN_PROOF = /constructs .*SIGN\((?!dsa_secret_)\w+, CONCAT\(proof_prefix/

export const CASES: Case[] = [
  { name: 'quantum-later', set: ['hybrid', 'keys-later', 'x25519-later'], queries: SECRET },
  { name: 'kem-later', set: ['hybrid', 'kem-later'], queries: SECRET },
  { name: 'kem-now', set: ['hybrid', 'kem-now'], queries: SECRET },
  { name: 'noise-keys-stolen', set: ['keys-later'], queries: SECRET },
  { name: 'noise-quantum-later', set: ['keys-later', 'x25519-later'], queries: SECRET, attack: [/handed ephemeral_/] },
  {
    name: 'both-broken',
    set: ['hybrid', 'keys-later', 'x25519-later', 'kem-later'],
    queries: SECRET,
    attack: [/handed ephemeral_/, /handed (decapsulation_d|coins_l)/]
  },

  { name: 'active', set: ['hybrid', 'two-frames'], queries: [...SECRET, ...AUTHENTIC, DIALER_HIDDEN] },
  { name: 'noise-replay', set: ['two-frames'], runs: 2, queries: [...SECRET, ...AUTHENTIC, DIALER_HIDDEN] },
  { name: 'noise-dials-attacker', set: ['mallory'], queries: [...SECRET, ...AUTHENTIC] },
  {
    name: 'no-signature-check',
    set: ['hybrid', 'unsigned'],
    queries: [...SECRET, ...AUTHENTIC, DIALER_HIDDEN],
    attack: [FORGED_PAYLOAD]
  },
  { name: 'noise-reused-ephemeral', set: ['reused-e'], runs: 2, queries: [AUTHENTIC[0]], attack: [/replays frame_d/] },
  { name: 'noise-no-counter', set: ['two-frames', 'one-nonce'], queries: [AUTHENTIC[0]], attack: [/with frame2_d/] },
  { name: 'noise-meets-attacker', set: ['mallory'], queries: [DIALER_HIDDEN], attack: [/handed identity_m/] },
  { name: 'static-key-stolen', set: ['hybrid', 'static-now'], queries: AUTHENTIC, attack: [/handed static_/, /handed sig_/] },

  // The default mode lets a payload without a binding in, so this case doesn't rely on `transcript_sig`.
  { name: 'stripped-offer', set: ['fallback', 'binding'], queries: TRUE_LISTS },
  { name: 'stripped-offer-required', set: ['fallback', 'binding', 'required', 'static-now'], queries: TRUE_LISTS },
  { name: 'no-binding', set: ['fallback'], queries: TRUE_LISTS, attack: [/replaces (proposals|answers)/] },
  {
    name: 'stripped-offer-stolen-key',
    set: ['fallback', 'binding', 'static-now'],
    queries: TRUE_LISTS,
    attack: [/handed static_/, FORGED_PAYLOAD]
  },

  { name: 'tunnel', model: 'tunnel.vp', set: [], queries: TRUE_WORDS },
  { name: 'tunnel-native-at-timeout', model: 'tunnel.vp', set: ['timeout'], queries: TRUE_WORDS, attack: [/replaces (proposal|answer)/] },
  { name: 'tunnel-outer-broken', model: 'tunnel.vp', set: ['outer-now'], queries: TRUE_WORDS, attack: [/handed outer_/] },

  { name: 'quantum-now', set: ['hybrid', 'x25519-now'], queries: AUTHENTIC, attack: [/handed (static|ephemeral)_/] },
  { name: 'pinned-quantum-now', model: 'hybrid-xx.vp', set: [], queries: [...SECRET, ...AUTHENTIC] },
  {
    name: 'unpinned-quantum-now',
    model: 'hybrid-xx.vp',
    set: ['unpinned'],
    queries: [...SECRET, ...AUTHENTIC],
    attack: [/replaces [^(]*sealed_s_/]
  },

  { name: 'ml-dsa-both-pin', set: BOTH_PIN, queries: [...SECRET, ...AUTHENTIC] },
  { name: 'ml-dsa-dialer-pins', set: [...PROOFS, 'dialer-pins'], queries: [...FOR_DIALER, ...IF_DIALER_ACCEPTS] },
  { name: 'ml-dsa-listener-pins', set: [...PROOFS, 'listener-pins'], queries: [...FOR_LISTENER, ...IF_LISTENER_ACCEPTS] },
  { name: 'ml-dsa-only-dialer-pins', set: [...PROOFS, 'dialer-pins'], queries: FOR_LISTENER, attack: [OWN_PROOF, FORGED_PAYLOAD] },
  { name: 'ml-dsa-only-listener-pins', set: [...PROOFS, 'listener-pins'], queries: FOR_DIALER, attack: [OWN_PROOF, FORGED_PAYLOAD] },
  {
    name: 'ml-dsa-no-pin',
    set: PROOFS,
    queries: [...SECRET, ...AUTHENTIC, ...IF_DIALER_ACCEPTS, ...IF_LISTENER_ACCEPTS],
    attack: [OWN_PROOF, FORGED_PAYLOAD]
  },
  {
    name: 'ml-dsa-no-hash',
    set: [...BOTH_PIN, 'no-hash'],
    queries: [...SECRET, ...AUTHENTIC],
    attack: [/replaces e1_d/, /opens payload_/, FORGED_PAYLOAD]
  },
  {
    name: 'ml-dsa-from-scalar',
    set: [...BOTH_PIN, 'from-scalar'],
    queries: [...SECRET, ...AUTHENTIC],
    attack: [/handed identity_/, /constructs dsa_secret_/, FORGED_PAYLOAD]
  },

  // Verifpal doesn't report a failed check in the honest run once the peer's identity has leaked. So this case shows
  // that both sides get to the end, by a trace in which the attacker does nothing first.
  {
    name: 'ml-dsa-finishes',
    set: [...BOTH_PIN, 'finish'],
    queries: ['confidentiality? finished_d', 'confidentiality? finished_l'],
    attack: [/\| 1\. Attacker is handed finished_/]
  }
]
