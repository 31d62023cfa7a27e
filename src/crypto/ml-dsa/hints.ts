// A signature ends with room for 55 hints, and then a running count of them for each of its 6 polynomials.
export const HINTS_OFFSET = 3248
export const COUNTS_OFFSET = 3303

/**
 * FIPS 204, algorithm 21: each polynomial's hints ascend, and the unused room is zero. Nothing else
 * in a key or a signature of the right length can be malformed.
 */
export function hasWellFormedHints (signature: Uint8Array): boolean {
  const hints = signature.subarray(HINTS_OFFSET, COUNTS_OFFSET)
  let start = 0

  for (const end of signature.subarray(COUNTS_OFFSET)) {
    if (end < start || end > hints.length || !ascends(hints.subarray(start, end))) {
      return false
    }

    start = end
  }

  return hints.subarray(start).every(byte => byte === 0)
}

function ascends (bytes: Uint8Array): boolean {
  return bytes.every((byte, i) => i === 0 || byte > bytes[i - 1])
}
