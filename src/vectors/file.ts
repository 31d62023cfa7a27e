import { VectorFormatError, quote, vectorsOf } from './format.ts'

/** The largest public file, cacophony's, has 1.7 MB and 944 vectors. */
export const MAX_FILE_BYTES = 32 * 1024 * 1024
export const MAX_VECTORS = 10_000

/** These bound the memory and time of `JSON.parse`, which a file's size alone does not. */
const MAX_VALUES = 500_000
const MAX_DEPTH = 16
const MAX_FIELD_NAME = 255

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

/** Reads a vector file's bytes, however an editor or a shell saved them, and returns its entries. */
export function parseVectorFile (bytes: Uint8Array): unknown[] {
  // The decoder drops the byte-order mark.
  const text = new TextDecoder(encodingOf(bytes)).decode(bytes)
  let json

  if (text.trim() === '') {
    throw new VectorFormatError('the file is empty')
  }

  checkLimits(text)

  try {
    json = JSON.parse(text)
  } catch (err) {
    throw new VectorFormatError(`the file is not JSON: ${(err as Error).message.replace(/\s+/g, ' ')}`)
  }

  refuseRepeatedFields(text)

  const vectors = vectorsOf(json)

  if (vectors.length > MAX_VECTORS) {
    throw new VectorFormatError(`the file has ${vectors.length} vectors, and the limit is ${MAX_VECTORS}: split it`)
  }

  return vectors
}

/** `>` in Windows PowerShell writes UTF-16. JSON starts with an ASCII character, so that shows without a mark too. */
export function encodingOf ([first, second]: Uint8Array): string {
  if ((first === 0xff && second === 0xfe) || (first !== 0 && second === 0)) {
    return 'utf-16le'
  }

  return (first === 0xfe && second === 0xff) || first === 0 ? 'utf-16be' : 'utf-8'
}

/** This runs before `JSON.parse`, so `text` may be anything. */
function checkLimits (text: string): void {
  let values = 0
  let depth = 0

  for (const { mark, before, index } of punctuation(text)) {
    depth += Number('{['.includes(mark)) - Number('}]'.includes(mark))
    values += Number('{[,'.includes(mark))

    // The text is not JSON, and `JSON.parse` will stop here or earlier and say why.
    if (depth < 0 || (mark === ':' && before === '')) {
      return
    }

    if (values > MAX_VALUES) {
      throw new VectorFormatError(`the file has more than the limit of ${MAX_VALUES} JSON values: split it`)
    }

    if (depth > MAX_DEPTH) {
      throw new VectorFormatError(`line ${lineAt(text, index)} is nested past the limit of ${MAX_DEPTH} levels`)
    }

    if (mark === ':' && before.length > MAX_FIELD_NAME + '""'.length) {
      throw new VectorFormatError(
        `line ${lineAt(text, index)} has a field name past the limit of ${MAX_FIELD_NAME} characters`
      )
    }
  }
}

/** `JSON.parse` keeps the last of two fields with one name, so the first would go unchecked. `text` is valid JSON. */
function refuseRepeatedFields (text: string): void {
  const open: Array<Set<string>> = []

  for (const { mark, before, index } of punctuation(text)) {
    if (mark === '{') {
      open.push(new Set())
    } else if (mark === '}') {
      open.pop()
    } else if (mark === ':') {
      const fields = open[open.length - 1]
      const field = JSON.parse(before)

      if (fields.has(field)) {
        throw new VectorFormatError(`line ${lineAt(text, index)} repeats the field ${quote(field)}`)
      }

      fields.add(field)
    }
  }
}

/**
 * JSON's punctuation outside strings. `before` is the string since the last mark, with its quotes, if there is one.
 * A regular expression for strings would overflow the stack on a long run of escapes.
 */
function * punctuation (text: string): Generator<{ mark: string, before: string, index: number }> {
  let before = ''

  for (let index = 0; index < text.length; index++) {
    const mark = text[index]

    if (mark === '"') {
      const start = index++

      while (index < text.length && text[index] !== '"') {
        index += text[index] === '\\' ? 2 : 1
      }

      before = text.slice(start, index + 1)
    } else if ('{}[],:'.includes(mark)) {
      yield { mark, before, index }
      before = ''
    }
  }
}

function lineAt (text: string, end: number): number {
  let line = 1

  for (let index = 0; index < end; index++) {
    line += Number(text[index] === '\n')
  }

  return line
}
