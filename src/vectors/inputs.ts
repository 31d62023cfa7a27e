import { sum } from '../noise/bytes.ts'
import { algorithmsOf } from '../noise/layout.ts'
import { ROLES, senderOf } from '../noise/patterns/pattern.ts'
import { TOKENS } from '../noise/tokens.ts'
import { Conversation } from './conversation.ts'
import { fixedSuite } from './fixed-suite.ts'
import { KEY_FIELDS, VectorFormatError, fieldName } from './format.ts'
import { finalRole, keysNeeded } from './protocol.ts'
import type { Party } from './conversation.ts'
import type { InputField, Inputs } from './format.ts'
import type { Protocol } from './protocol.ts'
import type { Role } from '../noise/patterns/pattern.ts'
import type { KeyName } from '../noise/tokens.ts'

/** How many values of a field a party needs, and the length of each. */
export interface Need {
  field: InputField
  count: number
  length: number
}

/** A vector may hold these without using them, as noise-c's one-way vectors do. */
const MAY_BE_SURPLUS: InputField[] = ['ephemeral', 'kem_ephemeral', 'kem_coins']

export function inputsNeeded (protocol: Protocol, party: Role): Need[] {
  const { suite } = protocol
  const role = finalRole(protocol, party)
  const sent = suite.pattern.messages.filter((_, index) => senderOf(index) === role).flat()
  const rules = [...suite.pattern.preMessages[role], ...sent].map(token => TOKENS[token])
  const keys = keysNeeded(protocol, party)

  const sends = (key: KeyName): boolean => rules.some(rule => rule.type === 'key' && rule.key === key)
  const secret = (key: KeyName, needed: boolean): Need => ({
    field: KEY_FIELDS[key],
    count: Number(needed),
    length: needed ? sum(algorithmsOf(suite, key).map(part => part.secretKeyLength ?? 0)) : 0
  })

  return [
    secret('s', keys.staticKeyPair),
    { field: 'remote_static', count: Number(keys.remoteStaticKey), length: suite.keyAlgorithm.publicKeyLength },
    secret('e', sends('e')),
    secret('e1', sends('e1')),
    { field: 'psks', count: keys.psks, length: 32 },
    { field: 'kem_coins', count: rules.filter(rule => rule.type === 'kem').length, length: 32 }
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
      const fault = count === 0 ? 'has no use in this pattern' : `must list ${count}, and lists ${values.length}`

      throw new VectorFormatError(`${name} ${fault}`)
    }

    if (misfit != null) {
      throw new VectorFormatError(`${name} takes ${length} bytes, and has ${misfit.length}`)
    }
  }
}

async function fixedParty ({ suite, attempt }: Protocol, inputs: Inputs): Promise<Party> {
  return {
    suite: fixedSuite(suite, inputs),
    attempt: attempt == null ? undefined : fixedSuite(attempt, inputs),
    prologue: inputs.prologue,
    psks: inputs.psks,
    staticKeyPair: inputs.static == null ? undefined : await suite.keyAlgorithm.importKeyPair?.(inputs.static),
    remoteStaticKey: inputs.remote_static
  }
}
