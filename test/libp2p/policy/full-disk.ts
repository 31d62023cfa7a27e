// Run as a process of its own, whose limit on a file's size stands for a disk that is full for a while. It prints the peers that it marked.
import { execFileSync } from 'node:child_process'
import { setTimeout } from 'node:timers/promises'
import { NamespaceDatastore } from 'datastore-core'
import { LevelDatastore } from 'datastore-level'
import { Key } from 'interface-datastore'
import { until } from '../../fixtures/async.ts'
import { UNSAVED, guardedNode, knownTo } from './guarded-node.ts'
import { meetHybridPeers } from './marks.ts'

const [folder, failure, ending] = process.argv.slice(2)
const limitFiles = (bytes: string): unknown => execFileSync('prlimit', ['--pid', String(process.pid), `--fsize=${bytes}:`])
const datastore = new LevelDatastore(folder)

process.on('SIGXFSZ', () => {})
await datastore.open()

const node = await guardedNode({ require: 'known-peers' }, { datastore: new NamespaceDatastore(datastore, new Key('/node')) })
const peers = await meetHybridPeers(node, 5)

await knownTo(node)
await node.services.policy.endRollback(node.peerId)
await setTimeout(500)
limitFiles('4000')

if (failure === 'ours') {
  peers.push(...await meetHybridPeers(node, 30))
  await until(() => node.counts[UNSAVED] > 0)
} else {
  await datastore.put(new Key('/other'), new Uint8Array(5000)).catch(() => {})
}

limitFiles('unlimited')
peers.push(...await meetHybridPeers(node, 15))
await knownTo(node)
await node.services.policy.endRollback(node.peerId)

if (ending === 'stop') {
  await node.stop()
} else if (ending === 'late crash') {
  await setTimeout(12_000)
}

process.stdout.write(JSON.stringify(peers), () => process.exit())
