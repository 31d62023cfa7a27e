// Reads and lists keys, and works around the quirks of the common datastores.
import { Key } from 'interface-datastore'
import { parseRecord } from './format.ts'
import type { StoredRecord } from './format.ts'
import type { MarkDatastore } from '../interface.ts'

/** The stores that hold the data, from inside the wrappers of datastore-core. */
export function storesIn (datastore: object): object[] {
  const { child, stores, mounts } = datastore as { child?: object, stores?: object[], mounts?: Array<{ datastore: object }> }
  const parts = child == null ? stores ?? mounts?.map(mount => mount.datastore) : [child]

  return Array.isArray(parts) ? parts.flatMap(storesIn) : [datastore]
}

/** libp2p's default store is recognized by its `Map`, since a minifier would change the name of its class. */
export function isInMemory (datastore: MarkDatastore): boolean {
  return storesIn(datastore).every(store => Reflect.get(store, 'data') instanceof Map)
}

export async function * listKeys (datastore: MarkDatastore, prefix: string, signal: AbortSignal): AsyncGenerator<string> {
  let isEmpty = true

  try {
    for await (const key of datastore.queryKeys({ prefix }, { signal })) {
      isEmpty = false
      yield String(key)
    }
  } catch (err) {
    // datastore-s3 throws "Not found" for an empty listing. Real failures, such as a missing bucket, have other messages.
    if (!isEmpty || !/^(Error: )?Not found$/.test((err as Error)?.message)) {
      throw err
    }
  }
}

export async function hasKey (datastore: MarkDatastore, key: string, signal: AbortSignal): Promise<boolean> {
  const isStored = await datastore.has(new Key(key), { signal })

  // datastore-fs answers false if it is aborted.
  signal.throwIfAborted()

  return isStored
}

/** Gives `undefined` for a missing key, and `{}` for a value that is no JSON object. */
export async function readRecord (datastore: MarkDatastore, key: string, signal: AbortSignal): Promise<StoredRecord | undefined> {
  // The stores don't agree on the error with which `get` reports a missing key.
  if (!await hasKey(datastore, key, signal)) {
    return undefined
  }

  return parseRecord(await datastore.get(new Key(key), { signal }))
}
