// The loops of WriteMessage and ReadMessage (5.3). A step is a token's row in tokens.ts, laid out for the suite.
import { concat, cut } from './bytes.ts'
import { peerOf } from './patterns/pattern.ts'
import type { Keys } from './keys.ts'
import type { Step } from './layout.ts'
import type { Role } from './patterns/pattern.ts'
import type { SymmetricState } from './symmetric-state.ts'

/** One side's variables, which the tokens read and change. */
export interface Side {
  role: Role
  keys: Keys
  symmetric: SymmetricState

  /** Is called after each token. It throws to stop the message. */
  onToken(step: Step): void
}

/** Initialize: hashes the public keys of `owner` that both sides know in advance. */
export function mixPreMessage ({ role, keys, symmetric }: Side, owner: Role, steps: Step[]): void {
  for (const step of steps.filter(step => step.type === 'key')) {
    const publicKey = owner === role ? keys[step.key]?.publicKey : keys.remote[step.key]

    for (const part of cut(publicKey as Uint8Array, step.parts)) {
      symmetric.mixHash(part)

      if (step.mix === 'MixKey') {
        symmetric.mixKey(part)
      }
    }
  }
}

/** Processes the tokens of a message that this side sends, and returns the fields that they put in it. */
export async function writeTokens ({ role, keys, symmetric, onToken }: Side, steps: Step[]): Promise<Uint8Array[]> {
  const fields: Uint8Array[] = []

  for (const step of steps) {
    switch (step.type) {
      case 'key': {
        const publicKey = await keys.publicKey(step.key)

        for (const part of cut(publicKey, step.parts)) {
          if (step.sealed === true) {
            fields.push(symmetric.encryptAndHash(part))
          } else {
            fields.push(part)
            symmetric.mixHash(part)
          }

          if (step.mix === 'MixKey') {
            symmetric.mixKey(part)
          }
        }

        break
      }
      case 'kem': {
        const { ciphertext, sharedSecret } = await keys.encapsulate(step.key)

        if (step.sealed === true) {
          fields.push(symmetric.encryptAndHash(ciphertext))
        } else {
          fields.push(ciphertext)
          symmetric.mixHash(ciphertext)
        }

        mixSecret(symmetric, step, sharedSecret)
        break
      }
      case 'dh':
        mixSecret(symmetric, step, await keys.dh(step[role], step[peerOf(role)]))
        break
      case 'psk':
        mixSecret(symmetric, step, await keys.nextPsk())
        break
      // no default
    }

    onToken(step)
  }

  return fields
}

/** Processes the tokens of a message that the peer sent, and takes their fields off the front of `fields`. */
export async function readTokens ({ role, keys, symmetric, onToken }: Side, steps: Step[], fields: Uint8Array[]): Promise<void> {
  for (const step of steps) {
    switch (step.type) {
      case 'key': {
        const parts: Uint8Array[] = []

        for (let part of fields.splice(0, step.parts.length)) {
          if (step.sealed === true) {
            part = symmetric.decryptAndHash(part)
          } else {
            symmetric.mixHash(part)
          }

          if (step.mix === 'MixKey') {
            symmetric.mixKey(part)
          }

          parts.push(part)
        }

        keys.receive(step.key, parts.length === 1 ? parts[0] : concat(...parts))
        break
      }
      case 'kem': {
        let [ciphertext] = fields.splice(0, 1)

        if (step.sealed === true) {
          ciphertext = symmetric.decryptAndHash(ciphertext)
        } else {
          symmetric.mixHash(ciphertext)
        }

        mixSecret(symmetric, step, await keys.decapsulate(step.key, ciphertext))
        break
      }
      case 'dh':
        mixSecret(symmetric, step, await keys.dh(step[role], step[peerOf(role)]))
        break
      case 'psk':
        mixSecret(symmetric, step, await keys.nextPsk())
        break
      // no default
    }

    onToken(step)
  }
}

/** Mixes a shared secret or a psk into the chaining key, and wipes it. */
function mixSecret (symmetric: SymmetricState, step: Step, secret: Uint8Array): void {
  if (step.mix === 'MixKeyAndHash') {
    symmetric.mixKeyAndHash(secret)
  } else {
    symmetric.mixKey(secret)
  }

  secret.fill(0)
}
