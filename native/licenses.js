// The binary holds other projects' code, so the tarball carries their licences beside ours.
import { execFileSync } from 'node:child_process'
import { copyFileSync, readFileSync, readdirSync, writeFileSync } from 'node:fs'
import path from 'node:path'

const { packages } = JSON.parse(execFileSync('cargo', ['metadata', '--format-version=1', '--locked'], { maxBuffer: Infinity }))
const notices = packages.filter(({ source }) => source != null).map(({ name, version, license, repository, manifest_path: manifest }) => {
  const folder = path.dirname(manifest)
  const texts = readdirSync(folder).filter(file => /^LICEN[CS]E/.test(file)).map(file => readFileSync(path.join(folder, file), 'utf8'))

  return [`# ${name} ${version} (${license}), ${repository}`, ...texts].join('\n\n')
})

writeFileSync('LICENSE-THIRD-PARTY', notices.join('\n\n'))
copyFileSync('../LICENSE-APACHE', 'LICENSE-APACHE')
copyFileSync('../LICENSE-MIT', 'LICENSE-MIT')
