// `aegir lint` takes no project rules, so the import directions are checked here.
import { readFileSync } from 'node:fs'
import path from 'node:path'
import parser from '@typescript-eslint/parser'
import ts from 'typescript'

const LIBP2P = ['@libp2p/*', 'libp2p']
const NODE = ['node:*']

/**
 * @param {string} folder
 * @param {string[]} forbidden
 */
function layer (folder, forbidden) {
  return {
    files: [`src/${folder}/**/*.ts`],
    languageOptions: { parser },
    linterOptions: { reportUnusedDisableDirectives: false },
    rules: {
      'no-restricted-imports': ['error', {
        patterns: [{ group: forbidden, message: 'Imports point one way: see docs/architecture.md.' }]
      }]
    }
  }
}

/**
 * Every file that `file` leads to through its imports.
 *
 * @param {string} file
 * @param {Set<string>} reached
 */
function reachedFrom (file, reached = new Set()) {
  for (const { fileName } of ts.preProcessFile(readFileSync(file, 'utf8')).importedFiles) {
    const imported = path.resolve(path.dirname(file), fileName)

    if (fileName.startsWith('.') && fileName.endsWith('.ts') && !reached.has(imported)) {
      reachedFrom(imported, reached.add(imported))
    }
  }

  return reached
}

/**
 * eslint-plugin-import's no-cycle passes over imports of types, which tie files together just as much.
 *
 * @type {import('eslint').Rule.RuleModule}
 */
const noCircle = {
  create: context => ({
    Program (node) {
      if (reachedFrom(context.filename).has(context.filename)) {
        context.report({ node, message: 'The imports of this file lead back to it.' })
      }
    }
  })
}

export default [
  {
    files: ['src/**/*.ts'],
    languageOptions: { parser },
    plugins: { local: { rules: { 'no-circle': noCircle } } },
    rules: { 'local/no-circle': 'error' }
  },
  layer('noise', ['**/framing/*', '**/crypto/*', '**/libp2p/*', '**/channel/*', '**/vectors/*', '**/cli/*', '**/noise.ts', '**/index.ts', ...LIBP2P, ...NODE]),
  layer('options', ['../*', '!../errors.ts', ...LIBP2P, ...NODE]),
  layer('framing', ['../*', '!../errors.ts', '!../noise', ...LIBP2P, ...NODE]),
  layer('crypto', ['**/libp2p/*', '**/channel/*', '**/vectors/*', '**/cli/*', '**/noise/*-state.ts', '../noise.ts', '../index.ts', ...LIBP2P]),
  layer('libp2p', ['**/identity/*', '**/channel/*', '**/vectors/*', '**/cli/*', '**/noise.ts', '**/index.ts', ...NODE]),
  layer('identity', ['**/channel/*', '**/probe/*', '**/vectors/*', '**/cli/*', '**/noise.ts', '**/index.ts', ...NODE]),
  layer('channel', ['../crypto/*', '../libp2p/*', '../vectors/*', '../cli/*', '../index.ts', ...LIBP2P]),
  layer('vectors', ['**/libp2p/*', '**/channel/*', '**/cli/*', '**/noise.ts', '**/index.ts', ...LIBP2P, ...NODE]),
  layer('probe', ['**/channel/*', '**/vectors/*', '**/cli/*', '**/noise.ts', '**/index.ts', ...NODE]),
  layer('cli', ['**/libp2p/*', '**/channel/*', ...LIBP2P])
]
