/**
 * Makes something on first use, for the checks to share.
 */
export function once <T> (make: () => Promise<T>): () => Promise<T> {
  let made: Promise<T> | undefined

  return async () => (made ??= make())
}
