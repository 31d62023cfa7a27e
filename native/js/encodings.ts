// Checks on the public encodings that a peer sends. They only compare numbers, and none sees a secret.

const P = 2n ** 255n - 19n
const Q = 3329

const PRIME = encode(P)

// The u-coordinates of order 1, 2, 4 and 8. RFC 7748 reduces values past the prime, so two have a second encoding.
const LOW_ORDER_U = [
  0n, 1n, P - 1n, P, P + 1n,
  325606250916557431795983626356110631294008115727848805560023387167927233504n,
  39382357235489614581723060781553021112529911719440698176882885853963445705823n
].map(encode)

// The y-coordinates of the eight Ed25519 points of small order.
const ORDER_8_Y = 0x05fc536d880238b13933c6d305acdfd5f098eff289f4c345b027b2c28f95e826n
const SMALL_ORDER_Y = [0n, 1n, P - 1n, ORDER_8_Y, P - ORDER_8_Y].map(encode)

/** With a key of low order, the shared secret would be zero. */
export function isSoundX25519Key (publicKey: Uint8Array): boolean {
  return LOW_ORDER_U.every(u => compare255(publicKey, u) !== 0)
}

/** Canonical, and not of small order. AWS-LC would accept forged signatures under a key of small order. */
export function isSoundEd25519Point (encoded: Uint8Array): boolean {
  return compare255(encoded, PRIME) < 0 && SMALL_ORDER_Y.every(y => compare255(encoded, y) !== 0)
}

/** FIPS 203, 7.2: every 12-bit coefficient is below q. The last 32 bytes are a seed. */
export function passesModulusCheck (publicKey: Uint8Array): boolean {
  for (let i = 0; i < publicKey.length - 32; i += 3) {
    const middle = publicKey[i + 1]

    if ((publicKey[i] | (middle & 15) << 8) >= Q || (middle >> 4 | publicKey[i + 2] << 4) >= Q) {
      return false
    }
  }

  return true
}

function encode (value: bigint): Uint8Array {
  return Buffer.from(value.toString(16).padStart(64, '0'), 'hex').reverse()
}

/** Compares two little-endian numbers of 32 bytes, leaving out the top bit of the first. */
function compare255 (bytes: Uint8Array, other: Uint8Array): number {
  let difference = (bytes[31] & 127) - other[31]

  for (let i = 30; i >= 0 && difference === 0; i--) {
    difference = bytes[i] - other[i]
  }

  return difference
}
