export function randomBytes (length: number): Uint8Array {
  const bytes = new Uint8Array(length)

  // WebCrypto gives at most 64 KiB a call.
  for (let offset = 0; offset < length; offset += 65_536) {
    crypto.getRandomValues(bytes.subarray(offset, offset + 65_536))
  }

  return bytes
}
