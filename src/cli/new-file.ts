import { open, rm } from 'node:fs/promises'

/** Writes a secret that only its owner can read. The exclusive flag also refuses a symbolic link, even one that leads nowhere. */
export async function writeNewFile (path: string, secret: string | Uint8Array): Promise<void> {
  const file = await open(path, 'wx', 0o600)

  try {
    // The public half is handed out next, so the secret must be on the disk by then.
    await file.writeFile(secret)
    await file.sync()
  } catch (err) {
    await file.close()
    await rm(path)
    throw err
  }

  await file.close()
}

export function alreadyExists (err: unknown): boolean {
  return (err as NodeJS.ErrnoException).code === 'EEXIST'
}
