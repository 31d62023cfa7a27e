import path from 'node:path'
import { readDocument, repositoryFiles } from './markdown.ts'
import { root } from './pack.ts'
import { expectNoProblems } from './problems.ts'
import type { Document } from './markdown.ts'

export async function checkLinks (): Promise<string> {
  return `${(await followLinks(root, await repositoryFiles())).length} links`
}

/**
 * Checks the relative links of every document among `files`, and gives the file that each leads to. Targets are
 * looked up in that list and not on disk, where an ignored file or the wrong case could pass.
 */
export async function followLinks (folder: string, files: string[]): Promise<string[]> {
  const documents = new Map<string, Document>()
  const problems: string[] = []
  const targets: string[] = []

  for (const file of files.filter(file => file.endsWith('.md'))) {
    documents.set(file, await readDocument(file, folder))
  }

  for (const [file, { links }] of documents) {
    for (const { line, target } of links.filter(link => !/^([a-z][a-z0-9+.-]*:|\/\/)/i.test(link.target))) {
      const [place, anchor] = target.split('#').map(decodeURIComponent)
      const base = place.startsWith('/') ? '.' : path.posix.dirname(file)
      const linked = place === '' ? file : path.posix.join(base, place).replace(/\/$/, '')

      if (linked !== '.' && !files.some(other => other === linked || other.startsWith(`${linked}/`))) {
        problems.push(`${file}:${line}: there is no ${linked}.`)
      } else if (anchor != null && documents.get(linked)?.anchors.includes(anchor) === false) {
        problems.push(`${file}:${line}: ${linked} has no heading #${anchor}.`)
      }

      targets.push(linked)
    }
  }

  expectNoProblems(targets.length === 0 ? ['Found no link to check.'] : problems)

  return targets
}
