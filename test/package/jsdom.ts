// The installed package in Vitest with jsdom, as front-end projects test their code.
import { copyFileSync } from 'node:fs'
import path from 'node:path'
import { installInEmptyProject } from './pack.ts'
import { tarball } from './tarball.ts'
import { runTool } from './tools.ts'

export async function checkInJsdom (): Promise<string> {
  const project = await installInEmptyProject([await tarball(), '--omit=optional'])

  copyFileSync(path.join(import.meta.dirname, 'programs/in-jsdom.ts'), path.join(project, 'in-jsdom.test.ts'))
  await runTool('vitest', 'vitest', ['run', '--root', project, '--environment', 'jsdom', '--globals', '--testTimeout', '60000'])

  return 'handshakes and messages take Buffers, with no addon'
}
