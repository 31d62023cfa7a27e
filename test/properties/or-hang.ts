/** Fails where `promise` would wait for ever, so that the scenario can be shrunk and shown. */
export async function orHang <T> (what: string, promise: Promise<T>): Promise<T> {
  const hang = Promise.withResolvers<never>()
  const timer = setTimeout(() => { hang.reject(new Error(`${what} hangs`)) }, 10_000)

  return Promise.race([promise, hang.promise]).finally(() => { clearTimeout(timer) })
}
