import { hkdf } from '@noble/hashes/hkdf.js'
import { sha256 } from '@noble/hashes/sha2.js'
import { hexToBytes, randomBytes } from '@noble/hashes/utils.js'
import { utf8 } from '../../noise/bytes.ts'
import { peerOf } from '../../noise/pattern.ts'
import { EXIT_OK } from '../command.ts'
import { fullName, handshakeLength, hasStaleKey, loadProtocol } from '../protocol.ts'
import { encodeVector, fieldName } from './format.ts'
import { fixedConversation, inputsNeeded } from './inputs.ts'
import type { InputField, Inputs, Vector } from './format.ts'
import type { Role } from '../../noise/pattern.ts'
import type { Command } from '../command.ts'
import type { Protocol } from '../protocol.ts'

/** Enough for the nonce to advance in each direction. */
const TRANSPORT_MESSAGES = 4

/** Gives the same bytes for the same label. */
type Derive = (label: string, length: number) => Uint8Array

export const generate: Command = {
  name: 'vectors generate',
  operands: 'NAME...',
  options: ['seed'],
  summary: 'Writes a test vector for each name to standard output.',
  details: `A NAME is a protocol name, or a pattern, which gets the algorithms that "explain"
gives it. The output has every private key, so never use one for anything else.

  --seed HEX  One or more bytes. A seed and a name always give the same vector.
              Without it the seed is random.`,

  async run (names, options, terminal) {
    if (options.seed != null && !/^([0-9a-f]{2})+$/i.test(options.seed)) {
      throw new Error(`--seed takes pairs of hex digits, such as 00ff, and got ${JSON.stringify(options.seed)}`)
    }

    const seed = options.seed == null ? randomBytes(32) : hexToBytes(options.seed)
    const vectors = []

    for (const name of names) {
      vectors.push(encodeVector(await generateVector(await loadProtocol(fullName(name)), seed)))
    }

    terminal.print(JSON.stringify({ vectors }, undefined, 2))

    return EXIT_OK
  }
}

async function generateVector (protocol: Protocol, seed: Uint8Array): Promise<Vector> {
  const protocolName = protocol.suite.name
  const derive: Derive = (label, length) => hkdf(sha256, seed, undefined, utf8(`${protocolName} ${label}`), length)
  const inputs = { initiator: await deriveInputs(protocol, 'initiator', derive), responder: await deriveInputs(protocol, 'responder', derive) }
  const conversation = await fixedConversation(protocol, inputs)
  const messages = []

  for (let number = 1; number <= handshakeLength(protocol) + TRANSPORT_MESSAGES; number++) {
    // The lengths go round, so that an empty payload is among them.
    const payload = derive(`payload ${number}`, number % 3 * 9)
    const ciphertext = await conversation.write(payload)

    await conversation.read(ciphertext)
    messages.push({ payload, ciphertext })
  }

  return { protocolName, attempt: protocol.attempt?.pattern.name, inputs, handshakeHash: conversation.handshakeHash('initiator'), messages }
}

async function deriveInputs (protocol: Protocol, party: Role, derive: Derive): Promise<Inputs> {
  const { keyAlgorithm } = protocol.suite
  const inputs: Inputs = { prologue: derive('prologue', 8) }

  for (const { field, count, length } of inputsNeeded(protocol, party).filter(({ count }) => count > 0)) {
    if (field === 'psks' || field === 'kem_coins') {
      inputs[field] = Array.from({ length: count }, (_, index) => derive(`${labelOf(party, field)} ${index + 1}`, length))
    } else if (field === 'remote_static') {
      const label = hasStaleKey(protocol, party) ? 'stale' : labelOf(peerOf(party), 'static')
      inputs[field] = (await keyAlgorithm.importKeyPair?.(derive(label, keyAlgorithm.secretKeyLength ?? 0)))?.publicKey
    } else {
      inputs[field] = derive(labelOf(party, field), length)
    }
  }

  return inputs
}

/** The parties share their psks. */
function labelOf (party: Role, field: InputField): string {
  return field === 'psks' ? field : fieldName(party, field)
}
