import path from 'node:path'
import { BUILDS, INTEROP } from '../builds.ts'
import { DRAFT, GO, GO_HOST, HYBRID, JS, JS_NOBLE, JS_NODE, JS_NODE_WITH_DRAFT, RUST, RUST_HOST, withFlags } from '../peers.ts'
import { Program, formatTranscript } from '../program.ts'
import { bothWays } from '../section.ts'
import { expectLines, expectProved, judgeControl, judgeHandshake, judgeNodes, judgePinRefusal, judgeProofs } from '../verdict.ts'
import type { Peer } from '../peers.ts'
import type { Check, Section } from '../section.ts'
import type { Judge, Role } from '../verdict.ts'

/** Longer than a pair's limit, because it compiles first */
const GO_TEST_TIME_LIMIT_MS = 5 * 60_000

/** The identity of the specification's vectors. Both implementations must get this fingerprint from the seed. */
const KNOWN = {
  seed: '000102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f',
  peerId: '12D3KooWA4Xop1JaT3MHxwYMkCepYsv4iPVopMXwCz5iHYdBfeSB',
  fingerprint: 'b5969038325a599054033ee7be6b4fafc713740e'
}

/** Each of the Go peer's faults, and the cause that our handshake must give */
const FAULTS = {
  'other-hash': /proof of \w+ is not a signature/,
  'other-role': /proof of \w+ is not a signature/,
  'other-peer': /proof of \w+ is not a signature/,
  short: /proof has 5260 bytes/,
  twice: /has 2 ML-DSA proofs/
}

const OURS = proving(JS_NODE)
const THEIRS = proving(GO_HOST)

export function proofs (): Section {
  return {
    title: 'The ML-DSA proof, against the Go peer\'s implementation and against peers that don\'t know it',
    corner: 'case',
    checks: [goTests(), ...proved(), ...pins(), ...spoiled(), ...unaware()]
  }
}

function goTests (): Check {
  return {
    row: 'Go gets the specification\'s vectors, and refuses spoiled proofs',
    column: 'alone',
    needs: [BUILDS.goPeer],
    async run () {
      // Go's cache of results doesn't watch the specification, which is outside the module.
      const transcript = await new Program({ argv: ['go', 'test', '-count=1', '-vet=off', './hfs'], cwd: path.join(INTEROP, 'go') }, GO_TEST_TIME_LIMIT_MS).ended

      return { problems: transcript.failure == null ? [] : [`go test ${transcript.failure}`], log: formatTranscript(transcript) }
    }
  }
}

function proved (): Check[] {
  const seenAsKnown = (prover: Role): Judge => run => [...judgeProofs(run), ...expectLines(run, prover, { LOCAL_FINGERPRINT: KNOWN.fingerprint })]

  return [
    ...bothWays('each sees the other\'s fingerprint, and we have the known seed', known(OURS), THEIRS, seenAsKnown),
    ...bothWays('each sees the other\'s fingerprint, and Go has the known seed', OURS, known(THEIRS), (_, theirs) => seenAsKnown(theirs))
  ]
}

function pins (): Check[] {
  const pinning = (fingerprint: string): Peer => withFlags(OURS, '--pin', `${KNOWN.peerId}=${fingerprint}`)
  const pinned = pinning(KNOWN.fingerprint)
  const refused = (ours: Role): Judge => run => judgePinRefusal(run, ours)

  return [
    ...bothWays('a pin admits its key', pinned, known(THEIRS), () => judgeProofs),
    ...bothWays('control: a pin of another key refuses', pinning('0'.repeat(40)), known(THEIRS), refused),
    ...bothWays('control: a pin refuses the peer without its proof', pinned, known(GO_HOST), refused)
  ]
}

/**
 * These use the harness, since a listening node doesn't tell why a handshake failed
 */
function spoiled (): Check[] {
  return [
    ...bothWays(`greetings with ${JS_NOBLE.name}, and no fault`, proving(JS_NOBLE), proving(GO), (_, theirs) => run => [
      ...judgeHandshake(run), ...expectProved(run, theirs)
    ]),
    ...Object.entries(FAULTS).flatMap(([fault, cause]) => (
      bothWays(`control: the fault \`${fault}\` fails our handshake`, proving(JS), withFlags(proving(GO), '--fault', fault), ours => run => [
        ...judgeControl(run, new RegExp(`^the ${ours} exited with 1: .*${cause.source}`)),
        ...expectLines(run, ours, { PEER: undefined })
      ])
    ))
  ]
}

function unaware (): Check[] {
  const hybrid = (security: string) => (ours: Role): Judge => run => [
    ...judgeNodes(run, security),
    ...expectLines(run, ours, { LOCAL_FINGERPRINT: KNOWN.fingerprint, PEER_FINGERPRINT: undefined, POST_QUANTUM: 'true' })
  ]

  return [
    ...bothWays(`the ${GO_HOST.name} without proofs stays hybrid`, known(OURS), GO_HOST, hybrid(HYBRID)),
    ...bothWays(`the ${RUST_HOST.name} stays hybrid`, known(proving(JS_NODE_WITH_DRAFT)), RUST_HOST, hybrid(DRAFT)),
    ...bothWays(`greetings with the ${RUST.name} peer, on \`/0.2.0\``, proving(JS), RUST, () => judgeHandshake)
  ]
}

function proving (peer: Peer): Peer {
  return withFlags(peer, '--proof')
}

function known (peer: Peer): Peer {
  return withFlags(peer, '--seed', KNOWN.seed)
}
