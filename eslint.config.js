// `aegir lint` takes no project rules, so the import directions are checked here.
import parser from '@typescript-eslint/parser'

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

export default [
  layer('noise', ['**/framing/*', '**/crypto/*', '**/libp2p/*', '**/channel/*', '**/vectors/*', '**/cli/*', '**/noise.ts', '**/index.ts', ...LIBP2P, ...NODE]),
  layer('options', ['../*', '!../errors.ts', ...LIBP2P, ...NODE]),
  layer('framing', ['../*', '!../errors.ts', '!../noise', ...LIBP2P, ...NODE]),
  layer('crypto', ['**/libp2p/*', '**/channel/*', '**/vectors/*', '**/cli/*', '**/noise/*-state.ts', '../noise.ts', '../index.ts', ...LIBP2P]),
  layer('libp2p', ['**/channel/*', '**/vectors/*', '**/cli/*', '**/noise.ts', '**/index.ts', ...NODE]),
  layer('channel', ['../crypto/*', '../libp2p/*', '../vectors/*', '../cli/*', '../index.ts', ...LIBP2P]),
  layer('vectors', ['**/libp2p/*', '**/channel/*', '**/cli/*', '**/noise.ts', '**/index.ts', ...LIBP2P, ...NODE]),
  layer('probe', ['**/channel/*', '**/vectors/*', '**/cli/*', '**/noise.ts', '**/index.ts', ...NODE]),
  layer('cli', ['**/libp2p/*', '**/channel/*', ...LIBP2P])
]
