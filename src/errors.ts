/**
 * The base of every error that this package raises, except `UnexpectedPeerError`,
 * which extends libp2p's class of that name. `name` and `code` are stable.
 */
export abstract class NoiseError extends Error {
  /** The name of the class. */
  declare readonly name: string

  /** Identifies the kind of failure. */
  abstract readonly code: string
}

/** The base of the errors for which the peer, or someone on the path, is at fault. */
export abstract class PeerError extends NoiseError {}

/** A name, pattern, key or option is wrong. Nothing was sent. */
export class InvalidConfigError extends NoiseError {
  override readonly name = 'InvalidConfigError'
  readonly code = 'ERR_NOISE_INVALID_CONFIG'
}

/** A call came at the wrong time or with a wrong argument. */
export class InvalidUsageError extends NoiseError {
  override readonly name = 'InvalidUsageError'
  readonly code = 'ERR_NOISE_INVALID_USAGE'
}

/** No provider can serve a primitive, or one failed while in use. */
export class ProviderError extends NoiseError {
  override readonly name = 'ProviderError'
  readonly code = 'ERR_NOISE_PROVIDER'
}

/** A key has served all of its 2^64 - 1 nonces. */
export class NonceExhaustedError extends NoiseError {
  override readonly name = 'NonceExhaustedError'
  readonly code = 'ERR_NOISE_NONCE_EXHAUSTED'
}

/** The caller's signal fired, or the connection was aborted at this end. */
export class AbortError extends NoiseError {
  override readonly name = 'AbortError'
  readonly code = 'ERR_NOISE_ABORTED'
}

/** The peer sent a length, key or field that its standard forbids. */
export class MalformedMessageError extends PeerError {
  override readonly name = 'MalformedMessageError'
  readonly code = 'ERR_NOISE_MALFORMED_MESSAGE'
}

/** A message did not authenticate. */
export class DecryptionError extends PeerError {
  override readonly name = 'DecryptionError'
  readonly code = 'ERR_NOISE_DECRYPTION'
}

/** The peer's signature or key was refused. */
export class AuthenticationError extends PeerError {
  override readonly name = 'AuthenticationError'
  readonly code = 'ERR_NOISE_AUTHENTICATION'
}

/** The two ends have no protocol or stream muxer in common. */
export class NegotiationError extends PeerError {
  override readonly name = 'NegotiationError'
  readonly code = 'ERR_NOISE_NEGOTIATION'
}

/** The connection ended during the handshake, inside a frame, or with data unsent. */
export class UnexpectedEndError extends PeerError {
  override readonly name = 'UnexpectedEndError'
  readonly code = 'ERR_NOISE_UNEXPECTED_END'
}

export function refuseIf (isWrong: boolean, fault: string): void {
  if (isWrong) {
    throw new InvalidConfigError(fault)
  }
}

const reasons = /* @__PURE__ */ new WeakMap<Error, string>()

/**
 * Copies one of our errors with `context` before its reason, in place of any
 * earlier context. libp2p keeps only an error's message, so it must stand alone.
 */
export function inContext <T extends Error> (err: T, context: string): T {
  const reason = reasonOf(err)
  const Class = err.constructor as new (message: string, options?: ErrorOptions) => T
  const copy = new Class(`${context}: ${reason}`, 'cause' in err ? { cause: err.cause } : undefined)
  reasons.set(copy, reason)

  return copy
}

/** What went wrong, without the context that `inContext` added. */
export function reasonOf (err: unknown): string {
  // An error from another realm, such as a test sandbox, is no instance of this realm's Error.
  if (typeof (err as Error | undefined)?.message === 'string') {
    return reasons.get(err as Error) ?? (err as Error).message
  }

  // Anything can be thrown, and turning an object into a string can throw too.
  return typeof err === 'object' ? 'no reason was given' : String(err)
}

/**
 * A provider's own message may quote its arguments, which are secrets. So only
 * the error's name and code are kept, and it is not attached as the cause.
 */
export function providerError (operation: string, err: unknown): NoiseError {
  if (err instanceof NoiseError) {
    return err
  }

  const { name = 'an error', code } = (err ?? {}) as { name?: string, code?: string }

  return new ProviderError(`the provider of ${operation} failed with ${name}${code == null ? '' : ` (${code})`}`)
}

/** Runs a synchronous call to a provider. */
export function callProvider <T> ({ name }: { name: string }, operation: () => T): T {
  try {
    return operation()
  } catch (err) {
    throw providerError(name, err)
  }
}

export function checkResult ({ name }: { name: string }, what: string, fits: boolean): void {
  if (!fits) {
    throw new ProviderError(`the provider of ${name} returned ${what} of the wrong length`)
  }
}

export function abortErrorOf ({ reason }: AbortSignal): AbortError {
  return new AbortError(`it was aborted: ${reasonOf(reason)}`, { cause: reason })
}
