// npm run test:runtimes [-- ID...]
//
// Installs the packed package, and has a libp2p node on each runtime dial one on this Node.
import assert from 'node:assert/strict'
import { documented } from './documented.ts'
import { bun, bundledNode, createProject, deno, node, workerd } from './launchers.ts'
import { startListener } from './listener.ts'
import { Tally, chosen } from './tally.ts'
import type { ImportReport } from './app/watch-import.ts'

// `row` names a row of the table in docs/runtimes.md.
const runtimes = chosen([
  { id: 'node22', row: 'Node 22', launch: node(22) },
  { id: 'node24', row: 'Node 24', launch: node(24) },
  { id: 'node26', row: 'Node 26', launch: node(26) },
  { id: 'esm', row: 'Node 24, bundled', launch: bundledNode(24, 'esm') },
  { id: 'cjs', row: 'Node 24, bundled', launch: bundledNode(24, 'cjs') },
  { id: 'bun', row: 'Bun', launch: bun },
  { id: 'deno', row: 'Deno', launch: deno() },
  { id: 'deno-ffi', row: 'Deno, with the addon', launch: deno('--allow-read', '--allow-ffi') },
  { id: 'workerd', row: 'workerd', launch: workerd }
])

// Two dependencies try the runtime's randomness as they load, and catch a refusal. Nothing else may.
const KNOWN_PROBES = [
  { owner: '@noble/curves', name: 'getRandomValues', caller: /\bat probeRandomBytes\d* / },
  { owner: '@libp2p/crypto', name: 'generateKey', caller: /@libp2p\/crypto\/\S*ed25519\/index\.browser\./ }
]

const tally = new Tally()
const project = await createProject()
const listener = await startListener()

process.stdout.write(`The listener runs on Node ${process.versions.node}.\n\n`)

for (const { id, row, launch } of runtimes) {
  await tally.check(id, async () => {
    const { version, onImport, dial } = await launch(project, listener)

    listener.confirm(dial)
    assert.deepEqual(dial.providers, documented(row).providers)

    return [`${version}, hybrid, echoed ${dial.echoed.join(' and ')} bytes`, Object.values(dial.providers).join(', '), confirmImport(onImport)].join('\n')
  })
}

await listener.stop()
tally.finish()

function confirmImport ({ calls, watchWorks }: ImportReport): string {
  assert.ok(watchWorks, 'the watch on imports missed a call that was made on purpose')

  const places = calls.map(({ name, stack }) => {
    const probe = KNOWN_PROBES.find(known => known.name === name && known.caller.test(stack))

    assert.ok(probe != null, `importing the package calls ${name}: ${stack}`)

    return `${name} by ${probe.owner}`
  })

  return `on import: ${[...new Set(places)].join(', ') || 'no randomness'}; no timer`
}
