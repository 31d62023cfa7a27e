import { ROLES, senderOf } from '../../noise/pattern.ts'
import { Conversation } from '../conversation.ts'
import { finalRole, keysNeeded } from '../protocol.ts'
import { fixedSuite } from './fixed-suite.ts'
import { VectorFormatError, fieldName } from './format.ts'
import type { InputField, Inputs } from './format.ts'
import type { Role } from '../../noise/pattern.ts'
import type { Party } from '../conversation.ts'
import type { Protocol } from '../protocol.ts'

/** How many values of a field a party needs, and the length of each. */
export interface Need {
  field: InputField
  count: number
  length: number
}

/** Unused randomness says nothing about a handshake, and noise-c's one-way vectors have some. */
const MAY_BE_SURPLUS: InputField[] = ['ephemeral', 'kem_ephemeral', 'kem_coins']

export function inputsNeeded (protocol: Protocol, party: Role): Need[] {
  const { pattern, keyAlgorithm, kem } = protocol.suite
  const role = finalRole(protocol, party)
  const sent = pattern.messages.filter((_, index) => senderOf(index) === role).flat()
  const keys = keysNeeded(protocol, party)
  const secretLength = keyAlgorithm.secretKeyLength ?? 0

  return [
    { field: 'static', count: Number(keys.staticKeyPair), length: secretLength },
    { field: 'remote_static', count: Number(keys.remoteStaticKey), length: keyAlgorithm.publicKeyLength },
    { field: 'ephemeral', count: Number([...pattern.preMessages[role], ...sent].includes('e')), length: secretLength },
    { field: 'kem_ephemeral', count: Number(sent.includes('e1')), length: kem?.secretKeyLength ?? 0 },
    { field: 'psks', count: keys.psks, length: 32 },
    { field: 'kem_coins', count: sent.filter(token => token.includes('kem')).length, length: 32 }
  ]
}

/** Sets up both parties so that every byte they send follows from `inputs`. */
export async function fixedConversation (protocol: Protocol, inputs: Record<Role, Inputs>): Promise<Conversation> {
  ROLES.forEach(party => { checkInputs(protocol, party, inputs[party]) })

  return new Conversation(await fixedParty(protocol, inputs.initiator), await fixedParty(protocol, inputs.responder))
}

function checkInputs (protocol: Protocol, party: Role, inputs: Inputs): void {
  for (const { field, count, length } of inputsNeeded(protocol, party)) {
    const name = fieldName(party, field)
    const values = [inputs[field] ?? []].flat()
    const misfit = values.slice(0, count).find(value => value.length !== length)

    if (values.length === 0 && count > 0) {
      throw new VectorFormatError(`${name} is missing`)
    }

    if (values.length < count || (values.length > count && !MAY_BE_SURPLUS.includes(field))) {
      throw new VectorFormatError(count === 0 ? `${name} has no use in this pattern` : `${name} must list ${count}, and lists ${values.length}`)
    }

    if (misfit != null) {
      throw new VectorFormatError(`${name} takes ${length} bytes, and has ${misfit.length}`)
    }
  }
}

async function fixedParty ({ suite, attempt }: Protocol, inputs: Inputs): Promise<Party> {
  const randomness = { ephemeral: inputs.ephemeral, kemEphemeral: inputs.kem_ephemeral, kemCoins: inputs.kem_coins }

  return {
    suite: fixedSuite(suite, randomness),
    attempt: attempt == null ? undefined : fixedSuite(attempt, randomness),
    prologue: inputs.prologue,
    psks: inputs.psks,
    staticKeyPair: inputs.static == null ? undefined : await suite.keyAlgorithm.importKeyPair?.(inputs.static),
    remoteStaticKey: inputs.remote_static
  }
}
