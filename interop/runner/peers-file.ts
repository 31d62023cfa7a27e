import { existsSync, readFileSync } from 'node:fs'
import path from 'node:path'
import type { Peer } from './peers.ts'

const FIELDS = ['name', 'listen', 'dial', 'cwd']

/**
 * Reads a user's own peers. README.md has the format.
 */
export function readPeersFile (file: string, takenNames: string[]): Peer[] {
  try {
    const entries: unknown = JSON.parse(readFileSync(file, 'utf8'))?.peers

    if (!Array.isArray(entries) || entries.length === 0) {
      throw new Error('expected { "peers": [...] } with at least one peer')
    }

    const peers = entries.map(entry => parsePeer(entry, path.dirname(file)))
    const names = [...takenNames, ...peers.map(({ name }) => name)]
    const repeated = names.find((name, index) => names.indexOf(name) !== index)

    if (repeated != null) {
      throw new Error(`the name "${repeated}" is taken`)
    }

    return peers
  } catch (err) {
    throw new Error(`${file}: ${(err as Error).message}`)
  }
}

function parsePeer (entry: Record<string, unknown> | null, folder: string): Peer {
  const { name, listen, dial, cwd = '.' } = entry ?? {}

  if (typeof name !== 'string' || name === '') {
    throw new Error('every peer needs a "name"')
  }

  const unknown = Object.keys(entry ?? {}).find(field => !FIELDS.includes(field))

  if (unknown != null) {
    throw new Error(`${name} has "${unknown}", but the fields are ${FIELDS.join(', ')}`)
  }

  if (typeof cwd !== 'string' || !existsSync(path.resolve(folder, cwd))) {
    throw new Error(`${name}'s "cwd" is not a folder that exists`)
  }

  return {
    name,
    listen: parseCommand(listen, `${name}'s "listen"`),
    dial: parseCommand(dial, `${name}'s "dial"`),
    cwd: path.resolve(folder, cwd)
  }
}

function parseCommand (command: unknown, label: string): string[] {
  if (!Array.isArray(command) || !command.every(word => typeof word === 'string') || command[0] === '') {
    throw new Error(`${label} must be a list of strings: the program, then its arguments`)
  }

  if (!command.some(word => word.includes('{port}'))) {
    throw new Error(`${label} has no {port}`)
  }

  return command
}
