// Checks of Curve25519's 32-byte encodings, which are public.
// SPEED: they compare bytes, because going through bigints would cost a twentieth of a handshake.
import { numberToBytesLE } from '@noble/curves/utils.js'

export const P = 2n ** 255n - 19n

export function encode (value: bigint): Uint8Array {
  return numberToBytesLE(value, 32)
}

/** Compares two little-endian numbers, leaving out the top bit of the first. */
export function compare255 (bytes: Uint8Array, other: Uint8Array): number {
  let difference = (bytes[31] & 127) - other[31]

  for (let i = 30; i >= 0 && difference === 0; i--) {
    difference = bytes[i] - other[i]
  }

  return difference
}
