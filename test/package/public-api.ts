// Reads the public API from the declarations in dist/, which are what users compile against.
import { readFileSync } from 'node:fs'
import path from 'node:path'
import ts from 'typescript'
import { root } from './pack.ts'

export interface PublicApi {
  /** The report of each entry, by the name of its file in api/. */
  reports: Map<string, string>
  /** The names and members that have no TSDoc, each with its source file. */
  undocumented: string[]
}

const printer = ts.createPrinter({ removeComments: true, newLine: ts.NewLineKind.LineFeed })

export function readPublicApi (): PublicApi {
  const manifest = JSON.parse(readFileSync(path.join(root, 'package.json'), 'utf8'))
  const entries = Object.entries<{ types?: string }>(manifest.exports)
    .flatMap(([subpath, { types }]) => types == null ? [] : [{ subpath, file: path.join(root, types) }])
  const program = ts.createProgram(entries.map(({ file }) => file), { strict: true, target: ts.ScriptTarget.ES2024, module: ts.ModuleKind.NodeNext, types: [] })
  const checker = program.getTypeChecker()
  const reports = new Map<string, string>()
  const undocumented = new Set<string>()

  for (const { subpath, file } of entries) {
    const source = program.getSourceFile(file)
    const entry = source == null ? undefined : checker.getSymbolAtLocation(source)

    if (entry == null) {
      throw new Error(`There is no ${path.relative(root, file)}. Run \`npm run build\` first.`)
    }

    const exports = checker.getExportsOfModule(entry).sort(byName)
    const exported = exports.map(symbol => original(symbol, checker))
    const reachable = reachableFrom(exported, checker)

    reports.set(`${subpath === '.' ? 'index' : subpath.slice(2)}.txt`, `${[
      `// The public API of ${path.posix.join(manifest.name, subpath)}. \`npm run api -- --update\` writes this file.`,
      ...exports.map((symbol, index) => `export ${isTypeOnly(symbol) ? 'type ' : ''}{ ${symbol.name} }\n${declare(exported[index])}`),
      ...reachable.filter(symbol => !exported.includes(symbol)).sort(byName).map(symbol => `// Not exported here, but part of what is.\n${declare(symbol)}`)
    ].join('\n\n')}\n`)

    for (const declaration of reachable.flatMap(ownDeclarations)) {
      withoutDocs(declaration, [], checker).forEach(name => undocumented.add(`${sourceOf(declaration)}: ${name}`))
    }
  }

  return { reports, undocumented: [...undocumented].sort() }
}

/** The given declarations and all of ours that they mention, since a change to any of them reaches users. */
function reachableFrom (symbols: ts.Symbol[], checker: ts.TypeChecker): ts.Symbol[] {
  const found = new Set(symbols)

  function visit (node: ts.Node): void {
    const mentioned = ts.isIdentifier(node) ? checker.getSymbolAtLocation(node) : undefined
    const symbol = mentioned == null ? undefined : original(mentioned, checker)

    if (symbol != null && ownDeclarations(symbol).length > 0) {
      found.add(symbol)
    }

    node.forEachChild(visit)
  }

  // A set's iteration takes in what is added meanwhile.
  found.forEach(symbol => ownDeclarations(symbol).forEach(visit))

  return [...found]
}

function withoutDocs (node: ts.Node, parents: string[], checker: ts.TypeChecker): string[] {
  if (isPrivate(node)) {
    return []
  }

  const isNamed = parents.length === 0 || ts.isClassElement(node) || ts.isTypeElement(node) || ts.isEnumMember(node)
  const names = isNamed ? [...parents, ts.getNameOfDeclaration(node as ts.Declaration)?.getText() ?? (ts.isConstructorDeclaration(node) ? 'constructor' : '()')] : parents
  const missing = isNamed && !hasDocs(node, checker) ? [names.join('.')] : []

  node.forEachChild(child => { missing.push(...withoutDocs(child, names, checker)) })

  return missing
}

/** What an editor would show counts, so a member may inherit its text. Tags alone don't. */
function hasDocs (node: ts.Node, checker: ts.TypeChecker): boolean {
  const name = ts.getNameOfDeclaration(node as ts.Declaration)
  const documented = ts.isFunctionLike(node) && !ts.isAccessor(node)
    ? checker.getSignatureFromDeclaration(node)
    : checker.getSymbolAtLocation(name ?? node)

  return ts.displayPartsToString(documented?.getDocumentationComment(checker)).trim() !== ''
}

function isPrivate (node: ts.Node): boolean {
  return ts.isClassElement(node) &&
    ((ts.getCombinedModifierFlags(node) & ts.ModifierFlags.Private) !== 0 || (node.name != null && ts.isPrivateIdentifier(node.name)))
}

function declare (symbol: ts.Symbol): string {
  const declarations = ownDeclarations(symbol)

  if (declarations.length === 0) {
    return `// From ${symbol.declarations?.[0].getSourceFile().fileName.replace(/.*node_modules\/((@[^/]+\/)?[^/]+).*/, '$1')}.`
  }

  return declarations.map(declaration => printer
    .printNode(ts.EmitHint.Unspecified, ts.isVariableDeclaration(declaration) ? declaration.parent.parent : declaration, declaration.getSourceFile())
    .replace(/^(export )?(declare )?/, '')).join('\n')
}

/** The top-level declarations of a symbol in this package. */
function ownDeclarations (symbol: ts.Symbol): ts.Declaration[] {
  return (symbol.declarations ?? []).filter(declaration => !ts.isSourceFile(declaration) &&
    (ts.isSourceFile(declaration.parent) || ts.isVariableDeclaration(declaration)) && sourceOf(declaration).startsWith('src/'))
}

function sourceOf (node: ts.Node): string {
  return path.relative(path.join(root, 'dist'), node.getSourceFile().fileName).replaceAll(path.sep, '/').replace(/\.d\.ts$/, '.ts')
}

function original (symbol: ts.Symbol, checker: ts.TypeChecker): ts.Symbol {
  return (symbol.flags & ts.SymbolFlags.Alias) === 0 ? symbol : checker.getAliasedSymbol(symbol)
}

function isTypeOnly (symbol: ts.Symbol): boolean {
  return symbol.declarations?.some(ts.isTypeOnlyImportOrExportDeclaration) === true
}

function byName (a: ts.Symbol, b: ts.Symbol): number {
  return a.name.localeCompare(b.name, 'en')
}
