import { VectorFormatError, vectorsOf } from './format.ts'

/** Reads a vector file's bytes, however an editor or a shell saved them, and returns its entries. */
export function parseVectorFile (bytes: Uint8Array): unknown[] {
  // The decoder drops the byte-order mark.
  const text = new TextDecoder(encodingOf(bytes)).decode(bytes)
  let json

  if (text.trim() === '') {
    throw new VectorFormatError('the file is empty')
  }

  try {
    json = JSON.parse(text)
  } catch (err) {
    throw new VectorFormatError(`the file is not JSON: ${(err as Error).message.replace(/\s+/g, ' ')}`)
  }

  refuseRepeatedFields(text)

  return vectorsOf(json)
}

/** `>` in Windows PowerShell writes UTF-16. JSON starts with an ASCII character, so that shows even without a mark. */
function encodingOf ([first, second]: Uint8Array): string {
  if ((first === 0xff && second === 0xfe) || (first !== 0 && second === 0)) {
    return 'utf-16le'
  }

  return (first === 0xfe && second === 0xff) || first === 0 ? 'utf-16be' : 'utf-8'
}

/** `JSON.parse` keeps the last of two fields with one name, so the first would go unchecked. `text` is valid JSON. */
function refuseRepeatedFields (text: string): void {
  const open: Array<Set<string>> = []

  for (const { 0: token, 1: quoted, 2: colon, index } of text.matchAll(/[{}]|("[^"\\]*(?:\\.[^"\\]*)*")(\s*:)?/g)) {
    if (token === '{') {
      open.push(new Set())
    } else if (token === '}') {
      open.pop()
    } else if (colon != null) {
      const fields = open[open.length - 1]
      const field = JSON.parse(quoted)

      if (fields.has(field)) {
        throw new VectorFormatError(`line ${text.slice(0, index).split('\n').length} repeats the field ${quoted}`)
      }

      fields.add(field)
    }
  }
}
