// The engine and clatter each run one end. rust/clatter-driver/src/live.rs describes the exchange.
import { deepStrictEqual } from 'node:assert'
import { spawn } from 'node:child_process'
import { randomBytes } from 'node:crypto'
import { createInterface } from 'node:readline'
import { text } from 'node:stream/consumers'
import { ROLES, peerOf, requiredKeys } from '../../../src/noise/patterns/pattern.ts'
import { HandshakeState, suiteFromName } from '../../../src/noise.ts'
import { BUILDS } from '../builds.ts'
import type { Role } from '../../../src/noise.ts'
import type { Check, Finding, Section } from '../section.ts'

const TIME_LIMIT_MS = 30_000

const PATTERNS = 'NN NK NX KN KK KX XN XK XX IN IK IX'.split(' ')
const PSK_FORMS = [
  'NNpsk0', 'NNpsk2', 'NKpsk2', 'NXpsk2', 'XNpsk3', 'XKpsk3', 'XXpsk3', 'KNpsk0',
  'KNpsk2', 'KKpsk2', 'KXpsk2', 'INpsk1', 'INpsk2', 'IKpsk1', 'IKpsk2', 'IXpsk2'
]

interface Line {
  write(bytes: Uint8Array): void
  read(): Promise<Uint8Array>
}

/** Alters clatter's static public key before the engine is given it */
type Alter = (publicKey: Uint8Array) => Uint8Array

export function hybridFamily (): Section {
  return {
    title: 'The hybrid family, live against clatter',
    corner: 'patterns',
    checks: ROLES.flatMap(role => [
      ...PATTERNS.map(pattern => check('the 12 patterns', role, async () => run(pattern, role))),
      ...PSK_FORMS.map(pattern => check('the 16 psk forms', role, async () => run(pattern, role))),
      check('control: a key whose KEM half is wrong fails', role, async () => {
        // The last 32 bytes of an ML-KEM key may be any, so the key stays well formed.
        const { problems, log } = await run('KK', role, key => key.with(-1, key[key.length - 1] ^ 1))

        return { problems: /decrypt/i.test(problems.join()) ? [] : [`it must fail to decrypt: ${problems}`], log }
      })
    ])
  }
}

function check (row: string, role: Role, run: Check['run']): Check {
  return { row, column: `we are the ${role}`, needs: [BUILDS.clatter], run }
}

async function run (pattern: string, role: Role, alter: Alter = key => key): Promise<Finding> {
  const name = `Noise_hybrid${pattern}_25519+MLKEM768_ChaChaPoly_SHA256`
  const child = spawn(BUILDS.clatter.program[0], [peerOf(role), name], { timeout: TIME_LIMIT_MS })
  const lines = createInterface(child.stdout)[Symbol.asyncIterator]()
  const stderr = text(child.stderr)
  let log = `${name}\n`

  // If clatter has left, the next read reports it.
  child.stdin.on('error', () => {})

  const problem = await converse(name, role, alter, {
    write (bytes) {
      log += `we sent ${bytes.length} bytes\n`
      child.stdin.write(`${Buffer.from(bytes).toString('hex')}\n`)
    },
    async read () {
      const { done, value } = await lines.next()

      if (done === true) {
        throw new Error('clatter ended early')
      }

      log += `clatter sent ${value.length / 2} bytes\n`

      return new Uint8Array(Buffer.from(value, 'hex'))
    }
  }).catch((err: Error) => err.message)

  child.stdin.end()

  const problems = [problem ?? '', (await stderr).trim()].filter(Boolean).map(cause => `${name}: ${cause}`)

  return { problems, log }
}

async function converse (name: string, role: Role, alter: Alter, clatter: Line): Promise<void> {
  const suite = await suiteFromName(name)
  const needs = requiredKeys(suite.pattern, role)
  const staticKeyPair = await suite.keyAlgorithm.generateKeyPair()
  const [prologue, psk] = [randomBytes(20), randomBytes(32)]
  const theirKey = await clatter.read()

  for (const bytes of [staticKeyPair.publicKey, prologue, psk]) {
    clatter.write(bytes)
  }

  const handshake = new HandshakeState(suite, {
    role,
    prologue,
    staticKeyPair: needs.staticKeyPair ? staticKeyPair : undefined,
    remoteStaticKey: needs.remoteStaticKey ? alter(theirKey) : undefined,
    psks: needs.psks > 0 ? [psk] : undefined
  })

  for (let number = 1; handshake.next !== 'done'; number++) {
    if (handshake.next === 'write') {
      clatter.write(await handshake.writeMessage(Uint8Array.of(number)))
    } else {
      expectEqual(await handshake.readMessage(await clatter.read()), [number], `the payload of message ${number}`)
    }
  }

  if (requiredKeys(suite.pattern, peerOf(role)).staticKeyPair) {
    expectEqual(handshake.remoteStaticKey ?? [], theirKey, "clatter's static key")
  }

  const hash = handshake.handshakeHash ?? []
  const transport = handshake.split()

  for (const plaintext of [randomBytes(0), randomBytes(1000)]) {
    clatter.write(transport.encrypt(plaintext))
    expectEqual(transport.decrypt(await clatter.read()), [...hash, ...plaintext], "clatter's handshake hash and echo")
  }
}

function expectEqual (actual: Iterable<number>, expected: Iterable<number>, what: string): void {
  deepStrictEqual([...actual], [...expected], `${what} is wrong`)
}
