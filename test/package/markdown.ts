// Reads the repository's documents as GitHub does.
import { existsSync, readFileSync } from 'node:fs'
import path from 'node:path'
import { root, run } from './pack.ts'
import { importTool } from './tools.ts'

export interface Example {
  file: string
  /** The line of `file` on which the code starts. */
  line: number
  code: string
}

export interface Document {
  examples: Example[]
  links: Array<{ line: number, target: string }>
  anchors: string[]
}

/** The part of markdown-it's token that is used here. */
interface Token {
  type: string
  info: string
  content: string
  map: [number, number] | null
  children: Token[] | null
  attrGet(name: string): string | null
}

/**
 * The files that are committed or could be, with forward slashes.
 */
export async function repositoryFiles (): Promise<string[]> {
  const { stdout } = await run('git', ['ls-files', '-z', '--cached', '--others', '--exclude-standard'])

  return stdout.split('\0').filter(file => file !== '' && existsSync(path.join(root, file)))
}

/**
 * Reads a Markdown file, or the TSDoc comments of a TypeScript one.
 */
export async function readDocument (file: string, folder = root): Promise<Document> {
  const { default: markdownIt } = await importTool('markdown-it')
  const { default: Slugger } = await importTool('github-slugger')
  const text = readFileSync(path.join(folder, file), 'utf8')
  const tokens: Token[] = markdownIt({ html: true }).parse(file.endsWith('.ts') ? commentsOf(text) : text, {})
  const document: Document = { examples: [], links: [], anchors: [] }
  const slugger = new Slugger()
  let line = 1

  for (const [index, token] of tokens.entries()) {
    // A table's cells have no line of their own, and take their row's.
    line = token.map == null ? line : token.map[0] + 1

    if (token.type === 'fence' && /^(ts|typescript)\b/i.test(token.info.trim())) {
      document.examples.push({ file, line: line + 1, code: token.content })
    } else if (token.type === 'heading_open') {
      const words = tokens[index + 1].children?.filter(({ type }) => type === 'text' || type === 'code_inline') ?? []

      document.anchors.push(slugger.slug(words.map(({ content }) => content).join('')))
    }

    for (const part of token.children ?? [token]) {
      for (const target of attributes(part, ['href', 'src', 'srcset'])) {
        document.links.push({ line, target })
      }

      document.anchors.push(...attributes(part, ['id', 'name']))
    }
  }

  return document
}

function attributes (token: Token, names: string[]): string[] {
  return names.flatMap(name => token.type.startsWith('html_')
    ? [...token.content.matchAll(new RegExp(`\\s${name}=["']([^"']*)`, 'g'))].map(match => match[1])
    : token.attrGet(name) ?? [])
}

/** Blanks all but the text of TSDoc comments, which stays on its lines. */
function commentsOf (source: string): string {
  return source.split(/\/\*\*(.*?)\*\//s)
    .map((part, index) => index % 2 === 0 ? part.replace(/[^\n]/g, '') : part.replace(/^[ \t]*\* ?/gm, ''))
    .join('')
}
