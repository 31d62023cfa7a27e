export const EMPTY = /* @__PURE__ */ new Uint8Array(0)

/** Unlike `instanceof`, this also accepts arrays from another realm, such as a test sandbox. */
export function isBytes (value: unknown, length?: number): value is Uint8Array {
  return ArrayBuffer.isView(value) &&
    (value as Uint8Array)[Symbol.toStringTag] === 'Uint8Array' &&
    (length == null || value.byteLength === length)
}

/** Says what a value is without showing it, since it may be a secret. */
export function describeBytes (value: unknown): string {
  return isBytes(value) ? `${value.length} bytes` : `not a Uint8Array but ${value === null ? 'null' : typeof value}`
}

export function concat (...parts: Uint8Array[]): Uint8Array {
  const joined = new Uint8Array(parts.reduce((sum, part) => sum + part.length, 0))
  let offset = 0

  for (const part of parts) {
    joined.set(part, offset)
    offset += part.length
  }

  return joined
}

/** V8 keeps a short array without a buffer of its own in the heap, where a collection moves it and leaves a copy that can't be wiped. */
export function outsideHeap (length: number): Uint8Array {
  return new Uint8Array(new ArrayBuffer(length))
}

/** Reads every byte, so that the time says nothing about a secret. */
export function isAllZero (bytes: Uint8Array): boolean {
  let bits = 0

  for (let i = 0; i < bytes.length; i++) {
    bits |= bytes[i]
  }

  return bits === 0
}

let encoder: TextEncoder | undefined

export function utf8 (text: string): Uint8Array {
  return (encoder ??= new TextEncoder()).encode(text)
}
