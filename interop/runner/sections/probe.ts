import path from 'node:path'
import { isDeepStrictEqual } from 'node:util'
import { once } from '../../../test/package/once.ts'
import { installInEmptyProject, pack } from '../../../test/package/pack.ts'
import { freePort } from '../pair.ts'
import { CLASSICAL, DRAFT, GO_HOST, GO_STOCK, HYBRID, PYTHON_STOCK, RUST_HOST, RUST_STOCK, TLS, withFlags } from '../peers.ts'
import { Program, formatTranscript, valueOf } from '../program.ts'
import type { Peer } from '../peers.ts'
import type { Check, Section } from '../section.ts'

const TIME_LIMIT_MS = 45_000

const installedCommand = once(async () => {
  const project = await installInEmptyProject([await pack(), '@libp2p/multistream-select', '@libp2p/tcp', '@libp2p/tls'])

  return path.join(project, 'node_modules/libp2p-noise-hfs/dist/src/cli/bin.js')
})

export function probe (): Section {
  return {
    title: '`noise-hfs probe`, installed from a tarball of the last build',
    corner: 'node',
    checks: [
      check(GO_HOST, HYBRID),
      check(withFlags(RUST_HOST, '--patient'), DRAFT),
      check(GO_STOCK, TLS),
      check(withFlags(RUST_STOCK, '--patient'), CLASSICAL),
      check(PYTHON_STOCK, CLASSICAL, {
        refused: [TLS],
        warnings: [`${TLS} handshake failed: The certificate did not include the libp2p public key extension`]
      })
    ]
  }
}

function check (node: Peer, best: string, faults = {}): Check {
  return {
    row: `${node.name}, on \`${best}\``,
    column: 'verdict and peer id',
    needs: node.build == null ? [] : [node.build],
    async run () {
      const command = await installedCommand()
      const port = String(await freePort())
      const listener = new Program({ argv: node.listen.map(word => word.replace('{port}', port)) }, TIME_LIMIT_MS)

      if (await listener.line('READY') !== port) {
        listener.stop('was not ready')

        return { problems: ['the node did not start'], log: formatTranscript(await listener.ended) }
      }

      const probed = await new Program({ argv: [process.execPath, command, 'probe', '--json', '--protocol', best, `/ip4/127.0.0.1/tcp/${port}`] }, TIME_LIMIT_MS).ended

      listener.stop('was stopped after the probe')

      const [result] = JSON.parse(probed.stdout || '[{}]')
      const postQuantum = best !== CLASSICAL
      const peerId = valueOf(listener.transcript.stdout, 'LOCAL')
      const expected = { postQuantum, handshake: best, peerId, error: null, refused: [], warnings: [], ...faults }
      const problems = Object.entries(expected)
        .filter(([field, value]) => !isDeepStrictEqual(result[field], value))
        .map(([field]) => `${field} is ${JSON.stringify(result[field])}`)

      if (probed.failure !== (postQuantum ? undefined : 'exited with 1')) {
        problems.push(`the probe ${probed.failure ?? 'exited with 0'}`)
      }

      return { problems, log: formatTranscript(await listener.ended) + formatTranscript(probed) }
    }
  }
}
