export const EMPTY = /* @__PURE__ */ new Uint8Array(0)

/** Unlike `instanceof`, this also accepts arrays from another realm, such as a test sandbox. */
export function isBytes (value: unknown, length?: number): value is Uint8Array {
  return ArrayBuffer.isView(value) &&
    (value as Uint8Array)[Symbol.toStringTag] === 'Uint8Array' &&
    (length == null || value.byteLength === length)
}

/** A view of the same bytes that passes libraries' `instanceof` checks. What isn't bytes is left for them to refuse. */
export function inThisRealm (bytes: Uint8Array): Uint8Array {
  const isForeign = !((bytes as object) instanceof Uint8Array) && isBytes(bytes)

  return isForeign ? new Uint8Array(bytes.buffer, bytes.byteOffset, bytes.length) : bytes
}

/** Says what a value is without showing it, since it may be a secret. */
export function describeBytes (value: unknown): string {
  return isBytes(value) ? `${value.length} bytes` : `not a Uint8Array but ${value === null ? 'null' : typeof value}`
}

export function concat (...parts: Uint8Array[]): Uint8Array {
  return concatAll(parts)
}

/** For more parts than a call can take as arguments. */
export function concatAll (parts: Uint8Array[]): Uint8Array {
  const joined = new Uint8Array(parts.reduce((total, part) => total + part.length, 0))
  let offset = 0

  for (const part of parts) {
    joined.set(part, offset)
    offset += part.length
  }

  return joined
}

/** Views of consecutive pieces of `bytes`. */
export function cut (bytes: Uint8Array, lengths: readonly number[]): Uint8Array[] {
  let end = 0

  return lengths.map(length => {
    const start = end
    end += length

    // A view of a short array costs more than hashing it, so none is made of the whole.
    return length === bytes.length ? bytes : bytes.subarray(start, end)
  })
}

export function sum (lengths: readonly number[]): number {
  return lengths.reduce((total, length) => total + length, 0)
}

/** For secrets. V8 would keep a short array in its heap, where a collection moves it and leaves an unwiped copy. */
export function outsideHeap (length: number): Uint8Array {
  return new Uint8Array(new ArrayBuffer(length))
}

/** The bytes as an array of this realm whose ArrayBuffer holds nothing else, unlike a Buffer from Node's pool. */
export function unshared (bytes: Uint8Array): Uint8Array {
  // SPEED: asking a short array for its buffer makes V8 move it out of the heap, which costs more than a copy.
  return bytes.length > 64 && bytes.length === bytes.buffer.byteLength ? inThisRealm(bytes) : new Uint8Array(bytes)
}

/**
 * Frees the memory of a long array that nobody else holds, and tells whether it did.
 * SPEED: left to the collector, such arrays pile up and bring on full collections.
 */
export function freeNow (bytes: Uint8Array): boolean {
  if (bytes.length < 1024 || bytes.length !== bytes.buffer.byteLength) {
    return false
  }

  try {
    (bytes.buffer as ArrayBuffer).transfer(0)

    return true
  } catch {
    // This runtime leaves it to the collector.
    return false
  }
}

/** Reads every byte, so that the time says nothing about a secret. */
export function isAllZero (bytes: Uint8Array): boolean {
  let bits = 0

  // SPEED: a typed array's `reduce` would make a call for each byte.
  for (let i = 0; i < bytes.length; i++) {
    bits |= bytes[i]
  }

  return bits === 0
}

export function utf8 (text: string): Uint8Array {
  return new TextEncoder().encode(text)
}
