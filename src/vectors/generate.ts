import { expand, extract } from '@noble/hashes/hkdf.js'
import { sha256 } from '@noble/hashes/sha2.js'
import { utf8 } from '../noise/bytes.ts'
import { peerOf } from '../noise/patterns/pattern.ts'
import { MAX_FILE_BYTES, MAX_VECTORS } from './file.ts'
import { VectorFormatError, encodeVector, fieldName } from './format.ts'
import { fixedConversation, inputsNeeded } from './inputs.ts'
import { fullName, handshakeLength, hasStaleKey, loadProtocol } from './protocol.ts'
import type { InputField, Inputs, Vector } from './format.ts'
import type { Protocol } from './protocol.ts'
import type { Role } from '../noise/patterns/pattern.ts'

/** Enough for the nonce to advance in each direction. */
const TRANSPORT_MESSAGES = 4

/** Gives the same bytes for the same label. */
type Derive = (label: string, length: number) => Uint8Array

/**
 * The text of a vector file, within the limits that reading one has. A seed and a name always give the same vector:
 * vectors/README.md says how its inputs are derived.
 */
export async function generateFile (names: string[], seed: Uint8Array): Promise<string> {
  if (names.length > MAX_VECTORS) {
    throw new VectorFormatError(`${names.length} names are past the limit of ${MAX_VECTORS} vectors in a file`)
  }

  const vectors = []

  for (const name of names) {
    vectors.push(encodeVector(await generateVector(await loadProtocol(fullName(name)), seed)))
  }

  const text = JSON.stringify({ vectors }, undefined, 2)

  if (text.length >= MAX_FILE_BYTES) {
    throw new VectorFormatError(`the file would be past the limit of ${MAX_FILE_BYTES / 2 ** 20} MiB: give fewer names`)
  }

  return text
}

async function generateVector (protocol: Protocol, seed: Uint8Array): Promise<Vector> {
  const protocolName = protocol.suite.name
  const key = extract(sha256, seed)
  const derive: Derive = (label, length) => expand(sha256, key, utf8(`${protocolName} ${label}`), length)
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
