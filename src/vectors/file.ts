import { legacyHookDecode } from '@exodus/bytes/encoding-lite.js'
import { VectorFormatError, vectorsOf } from './format.ts'

/** The largest public file, cacophony's, has 1.7 MB and 944 vectors. */
export const MAX_FILE_BYTES = 32 * 1024 * 1024
export const MAX_VECTORS = 10_000

/** Collects a file from its chunks, and stops reading as soon as it is too large. */
export async function readVectorFile (chunks: AsyncIterable<Uint8Array>): Promise<unknown[]> {
  const parts = []
  let length = 0

  for await (const chunk of chunks) {
    length += chunk.length

    if (length > MAX_FILE_BYTES) {
      throw new VectorFormatError(`the file is larger than the limit of ${MAX_FILE_BYTES / 2 ** 20} MiB: split it`)
    }

    parts.push(chunk)
  }

  return parseVectorFile(new Uint8Array(await new Blob(parts as Array<Uint8Array<ArrayBuffer>>).arrayBuffer()))
}

/** Reads a vector file's bytes, and returns its entries. Of a repeated field, `JSON.parse` keeps only the last value. */
export function parseVectorFile (bytes: Uint8Array): unknown[] {
  // Unlike TextDecoder, this follows a byte-order mark, and `>` in Windows PowerShell writes UTF-16 with one.
  const text = legacyHookDecode(bytes)
  let json

  if (text.trim() === '') {
    throw new VectorFormatError('the file is empty')
  }

  try {
    json = JSON.parse(text)
  } catch (err) {
    const reason = (err as Error).message.replace(/\s+/g, ' ')

    throw new VectorFormatError(`the file is not JSON (in UTF-8, or UTF-16 with a byte-order mark): ${reason}`)
  }

  const vectors = vectorsOf(json)

  if (vectors.length > MAX_VECTORS) {
    throw new VectorFormatError(`the file has ${vectors.length} vectors, and the limit is ${MAX_VECTORS}: split it`)
  }

  return vectors
}
