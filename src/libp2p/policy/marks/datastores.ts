// Reading and listing, with what is peculiar to the datastores that people use.
import { Key } from 'interface-datastore'
import type { MarkDatastore } from '../interface.ts'

/** libp2p's default keeps a `Map`. Its class has no name that would survive a minifier. */
export function isInMemory (datastore: MarkDatastore): boolean {
  return Reflect.get(datastore, 'data') instanceof Map
}

export async function * listKeys (datastore: MarkDatastore, prefix: string, signal: AbortSignal): AsyncGenerator<string> {
  let isEmpty = true

  try {
    for await (const key of datastore.queryKeys({ prefix }, { signal })) {
      isEmpty = false
      yield String(key)
    }
  } catch (err) {
    // datastore-s3 throws this for a listing with no keys. S3's own failures, such as a missing bucket, read otherwise.
    if (!isEmpty || !/^(Error: )?Not found$/.test((err as Error)?.message)) {
      throw err
    }
  }
}

/** Gives `undefined` for a missing key, and `{}` for a value that is no JSON object. */
export async function readRecord (datastore: MarkDatastore, key: string, signal?: AbortSignal): Promise<Record<string, unknown> | undefined> {
  // The stores don't agree on the error with which `get` reports a missing key.
  if (!await datastore.has(new Key(key), { signal })) {
    return undefined
  }

  const text = new TextDecoder().decode(await datastore.get(new Key(key), { signal }))

  try {
    return { ...JSON.parse(text) }
  } catch {
    return {}
  }
}

/**
 * A write that fails for lack of space damages LevelDB's log. It goes on taking writes, and drops them all
 * when it is next opened. Compacting any range saves what it holds in memory and starts a new log.
 */
export async function saveLevelLog (datastore: MarkDatastore): Promise<void> {
  const { db } = datastore as { db?: { compactRange?(start: string, end: string): Promise<void> } }

  // No key lies in this range, so nothing else is rewritten.
  await db?.compactRange?.('\uffff', '\uffff')
}
