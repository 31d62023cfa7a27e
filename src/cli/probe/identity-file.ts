import { readFile, stat } from 'node:fs/promises'
import { decodeIdentity, encodeNewIdentity } from '../../probe/identity.ts'
import { alreadyExists, writeNewFile } from '../new-file.ts'
import { systemReason } from '../terminal.ts'
import { quote } from './arguments.ts'
import type { LastingIdentity } from '../../probe/identity.ts'

/** A key has 68 bytes. */
const MAX_FILE_BYTES = 1024

/** Reads the probe's lasting identity. If there is no file at `path`, it makes one first. */
export async function loadIdentityFile (path: string): Promise<LastingIdentity> {
  let bytes

  try {
    await writeNewFile(path, await encodeNewIdentity()).catch(err => {
      if (!alreadyExists(err)) {
        throw err
      }
    })

    const stats = await stat(path)

    bytes = stats.isFile() && stats.size <= MAX_FILE_BYTES ? await readFile(path) : new Uint8Array()
  } catch (cause) {
    throw new Error(`--identity ${quote(path)}: ${systemReason(cause as Error)}`, { cause })
  }

  const identity = await decodeIdentity(bytes)

  if (identity == null) {
    throw new Error(`--identity ${quote(path)} is damaged, or is no file with an Ed25519 libp2p key. Restore it, or name a new file to get a new identity`)
  }

  return identity
}
