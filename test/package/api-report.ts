// Compares the public API with the report in api/, so that nothing changes under users by accident.
//
//   npm run api [-- --update]
import { existsSync, mkdirSync, readFileSync, readdirSync, rmSync, writeFileSync } from 'node:fs'
import path from 'node:path'
import { root } from './pack.ts'
import { readPublicApi } from './public-api.ts'

const args = process.argv.slice(2)
const update = args[0] === '--update'

if (args.length > (update ? 1 : 0)) {
  process.stderr.write('Usage: npm run api [-- --update]\n')
  process.exit(args[0] === '--help' ? 0 : 2)
}

const folder = path.join(root, 'api')
const { reports, undocumented } = readPublicApi()

mkdirSync(folder, { recursive: true })

const changes = [...new Set([...reports.keys(), ...readdirSync(folder).filter(file => file.endsWith('.txt'))])].flatMap(name => {
  const file = path.join(folder, name)
  const recorded = existsSync(file) ? readFileSync(file, 'utf8').replaceAll('\r\n', '\n') : ''
  const report = reports.get(name) ?? ''

  if (report === recorded) {
    return []
  }

  if (!update) {
    return [`api/${name}\n${difference(recorded, report)}`]
  }

  if (report === '') {
    rmSync(file)
  } else {
    writeFileSync(file, report)
  }

  process.stdout.write(`Updated api/${name}.\n`)

  return []
})

if (changes.length > 0) {
  process.stderr.write(`${changes.join('\n\n')}\n\nThe public API differs from its report. If that is meant, run \`npm run api -- --update\` and commit api/.\n`)
}

if (undocumented.length > 0) {
  process.stderr.write(`These public names have no TSDoc:\n${undocumented.map(name => `  ${name}\n`).join('')}`)
}

if (changes.length > 0 || undocumented.length > 0) {
  process.exitCode = 1
} else {
  process.stdout.write(`The public API of ${reports.size} entries matches api/, and all of it has TSDoc.\n`)
}

/** Shows the declarations that differ, which blank lines separate. */
function difference (before: string, after: string): string {
  const only = (text: string, other: string, mark: string): string[] => text.trim().split('\n\n')
    .filter(declaration => declaration !== '' && !other.trim().split('\n\n').includes(declaration))
    .map(declaration => declaration.replace(/^/gm, `${mark} `))

  return [...only(before, after, '-'), ...only(after, before, '+')].join('\n')
}
