/**
 * Reads `edits` as changes to a genuine message, which is new in every handshake and so
 * can't be a seed. Each takes four bytes: a kind, a 16-bit offset and a value.
 */
export function edit (message: Uint8Array, edits: Buffer): Buffer {
  let result = Buffer.from(message)

  for (let i = 0; i + 4 <= edits.length; i += 4) {
    const offset = edits.readUInt16BE(i + 1) % (result.length + 1)
    const value = edits[i + 3]

    switch (edits[i] % 5) {
      case 0:
        result[offset] ^= value
        break
      case 1:
        // A whole X25519 key, which reaches the points of low order.
        result.fill(value, offset, Math.min(offset + 32, result.length))
        break
      case 2:
        result = result.subarray(0, offset)
        break
      case 3:
        result = Buffer.concat([result.subarray(0, offset), Buffer.alloc(value, value), result.subarray(offset)])
        break
      default:
        result = Buffer.concat([result.subarray(0, offset), result.subarray(offset + value)])
    }
  }

  return result
}
