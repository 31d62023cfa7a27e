// The tools that only these checks need. They are installed on first use, to keep the root install small.
import { existsSync, readFileSync, writeFileSync } from 'node:fs'
import { createRequire } from 'node:module'
import path from 'node:path'
import { pathToFileURL } from 'node:url'
import { once } from './once.ts'
import { npm, run } from './pack.ts'
import type { Output } from './pack.ts'

const folder = path.join(import.meta.dirname, 'tools')

const install = once(async () => {
  const lock = readFileSync(path.join(folder, 'package-lock.json'), 'utf8')
  const installedLock = path.join(folder, 'node_modules/.installed-lock')

  if (!existsSync(installedLock) || readFileSync(installedLock, 'utf8') !== lock) {
    await npm(['ci', '--ignore-scripts'], { cwd: folder })
    writeFileSync(installedLock, lock)
  }
})

/**
 * The result has no types, since the type checker also runs where the tools aren't installed.
 */
export async function importTool (name: string): Promise<any> {
  await install()

  return import(pathToFileURL(createRequire(path.join(folder, 'package.json')).resolve(name)).href)
}

export async function runTool (name: string, command: string, args: string[]): Promise<Output> {
  await install()

  const home = path.join(folder, 'node_modules', name)
  const { bin } = JSON.parse(readFileSync(path.join(home, 'package.json'), 'utf8'))

  return run(process.execPath, [path.join(home, bin[command]), ...args], { cwd: folder })
}
