import { isUint8Array } from 'node:util/types'

// This package stands alone, so its errors have the names and codes of libp2p-noise-hfs's, but not their classes.

export class InvalidUsageError extends Error {
  override readonly name = 'InvalidUsageError'
  readonly code = 'ERR_NOISE_INVALID_USAGE'
}

export class InvalidConfigError extends Error {
  override readonly name = 'InvalidConfigError'
  readonly code = 'ERR_NOISE_INVALID_CONFIG'
}

export function isBytes (value: unknown, length?: number): value is Uint8Array {
  return isUint8Array(value) && (length == null || value.length === length)
}

/** Says what a value is without showing it, since it may be a secret. */
export function describeBytes (value: unknown): string {
  return isBytes(value) ? `${value.length} bytes` : `not a Uint8Array but ${value === null ? 'null' : typeof value}`
}

export function expectBytes (what: string, value: unknown, length?: number): void {
  if (!isBytes(value, length)) {
    throw new InvalidUsageError(`${what} must be ${length == null ? '' : `${length} `}bytes, and is ${describeBytes(value)}`)
  }
}

export function checkSecretKey (secretKey: Uint8Array, length: number): Uint8Array {
  if (!isBytes(secretKey, length)) {
    throw new InvalidConfigError(`the secret key must be ${length} bytes, and is ${describeBytes(secretKey)}`)
  }

  return secretKey
}
