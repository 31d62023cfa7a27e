import path from 'node:path'
import { readDocument, repositoryFiles } from './markdown.ts'
import { expectNoProblems } from './problems.ts'
import type { Document } from './markdown.ts'

/**
 * Targets are looked up in git's list and not on disk, where an ignored file or the wrong case could pass.
 */
export async function checkLinks (): Promise<string> {
  const files = await repositoryFiles()
  const documents = new Map<string, Document>()
  const problems: string[] = []
  let count = 0

  for (const file of files.filter(file => file.endsWith('.md'))) {
    documents.set(file, await readDocument(file))
  }

  for (const [file, { links }] of documents) {
    for (const { line, target } of links.filter(link => !/^([a-z][a-z0-9+.-]*:|\/\/)/i.test(link.target))) {
      const [place, anchor] = target.split('#').map(decodeURIComponent)
      const linked = place === '' ? file : path.posix.join(place.startsWith('/') ? '.' : path.posix.dirname(file), place).replace(/\/$/, '')

      if (linked !== '.' && !files.some(other => other === linked || other.startsWith(`${linked}/`))) {
        problems.push(`${file}:${line}: there is no ${linked}.`)
      } else if (anchor != null && documents.get(linked)?.anchors.includes(anchor) === false) {
        problems.push(`${file}:${line}: ${linked} has no heading #${anchor}.`)
      }

      count++
    }
  }

  expectNoProblems(count === 0 ? ['Found no link to check.'] : problems)

  return `${count} links in ${documents.size} documents`
}
