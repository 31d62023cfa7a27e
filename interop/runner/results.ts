import { appendFileSync, mkdirSync, writeFileSync } from 'node:fs'
import path from 'node:path'

/**
 * The folder that keeps one matrix run's logs and versions
 */
export class Results {
  readonly folder: string

  constructor (folder: string) {
    this.folder = path.resolve(folder)
    this.write('versions.txt', '')
  }

  /**
   * Returns the file's path, as short as it can be shown
   */
  write (name: string, content: string): string {
    const file = path.join(this.folder, name)

    mkdirSync(path.dirname(file), { recursive: true })
    writeFileSync(file, content)

    return shorten(file)
  }

  addVersions (title: string, versions: string): void {
    appendFileSync(path.join(this.folder, 'versions.txt'), `# ${title}\n${versions.trimEnd()}\n\n`)
  }
}

function shorten (file: string): string {
  const relative = path.relative('.', file)

  return relative.startsWith('..') ? file : relative
}
