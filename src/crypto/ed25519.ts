import { ed25519 } from '@noble/curves/ed25519.js'
import { hexToBytes } from '@noble/hashes/utils.js'
import { providerError } from '../errors.ts'
import { inThisRealm, isBytes } from '../noise/bytes.ts'
import { checkOptions } from '../noise/known-options.ts'
import { P, compare255, encode } from './curve-encoding.ts'
import { nobleEd25519 } from './providers/noble.ts'
import { firstWorking } from './select.ts'
import { fixedBytes } from './self-tests.ts'
import type { Verifier } from './parameters.ts'
import type { ProviderOptions } from './select.ts'

const PRIME = encode(P)
const ORDER = encode(ed25519.Point.Fn.ORDER)

// The y-coordinates of the eight points of small order. Each y comes with both signs of x, or with x = 0.
const ORDER_8_Y = 0x05fc536d880238b13933c6d305acdfd5f098eff289f4c345b027b2c28f95e826n
const SMALL_ORDER = [0n, 1n, P - 1n, ORDER_8_Y, P - ORDER_8_Y].map(encode)

export const loadEd25519Verifier = firstWorking('Ed25519', provider => provider.verifier?.(), selfTest)

/** The Ed25519 verifier that checks libp2p identities. All providers give the same verdicts through it. */
export async function loadEd25519 (options?: ProviderOptions): Promise<Verifier> {
  checkOptions('providers', options)

  return uniform(await loadEd25519Verifier(options))
}

/**
 * Libraries differ on odd signatures, which would let a peer tell our providers
 * apart, and some take any signature from a small-order key. So encodings are
 * checked here, and noble's cofactored equation (RFC 8032, 5.1.7) has the last word.
 */
export function uniform (verifier: Verifier): Verifier {
  return {
    name: verifier.name,
    provider: verifier.provider,
    async verify (publicKey, message, signature) {
      if (!isBytes(publicKey, 32) || !isBytes(message) || !isBytes(signature, 64) ||
        !isSoundPoint(publicKey) || !isSoundSignature(signature)) {
        return false
      }

      const views = [inThisRealm(publicKey), inThisRealm(message), inThisRealm(signature)] as const

      try {
        return await verifier.verify(...views) === true || (verifier.provider !== 'noble' && await nobleEd25519.verify(...views))
      } catch (err) {
        // Some providers throw for a key that isn't on the curve.
        if (!ed25519.utils.isValidPublicKey(views[0], false)) {
          return false
        }

        throw providerError('Ed25519', err)
      }
    }
  }
}

/** R is a sound point, and S is below the group's order. */
function isSoundSignature (signature: Uint8Array): boolean {
  return isSoundPoint(signature.subarray(0, 32)) && signature[63] < 128 && compare255(signature.subarray(32), ORDER) < 0
}

/** Canonical, and not of small order. */
function isSoundPoint (encoded: Uint8Array): boolean {
  return compare255(encoded, PRIME) < 0 && SMALL_ORDER.every(y => compare255(encoded, y) !== 0)
}

export async function selfTest (verifier: Verifier): Promise<boolean> {
  const publicKey = hexToBytes('79b5562e8fe654f94078b112e8a98ba7901f853ae695bed7e0e3910bad049664')
  // Its R is the base point, which compresses well in a bundle.
  const signature = hexToBytes('58666666666666666666666666666666666666666666666666666666666666662a79b61322384d71c51b6be1d1610d38919bcae3cb3dcc136a35e7ea211b570f')

  return await verifier.verify(publicKey, fixedBytes(56, 2), signature) === true &&
    await verifier.verify(publicKey, fixedBytes(56, 3), signature) === false
}
