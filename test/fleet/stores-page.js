// Nodes that each open the same IndexedDB, as tabs do, for stores.fleet.ts.
import { generateKeyPair } from '@libp2p/crypto/keys'
import { peerIdFromPrivateKey } from '@libp2p/peer-id'
import { webSockets } from '@libp2p/websockets'
import { yamux } from '@libp2p/yamux'
import { multiaddr } from '@multiformats/multiaddr'
import { IDBDatastore } from 'datastore-idb'
import { Key } from 'interface-datastore'
import { createLibp2p } from 'libp2p'
import { noise, noiseHFS, postQuantumPolicy } from '../../src/index.ts'

const nodes = []
let listingsDone = 0

async function openStore () {
  const datastore = new IDBDatastore('marks')

  await datastore.open()

  return datastore
}

export async function storeMarks (count) {
  const batch = (await openStore()).batch()

  for (let i = 0; i < count; i++) {
    batch.put(new Key(`/libp2p-noise-hfs/post-quantum-peers/v1/${peerIdFromPrivateKey(await generateKeyPair('Ed25519')).toCID()}`), new Uint8Array(1))
  }

  await batch.commit()
}

/** The listing is held back at each key, so that it outlasts the test on any machine. */
export async function start () {
  const datastore = await openStore()
  const queryKeys = datastore.queryKeys.bind(datastore)

  datastore.queryKeys = async function * (query, options) {
    for await (const key of queryKeys(query, options)) {
      yield key
      await new Promise(resolve => setTimeout(resolve, 50))
    }

    listingsDone += Number(query.prefix.includes('post-quantum-peers'))
  }

  nodes.push(await createLibp2p({
    datastore,
    transports: [webSockets()],
    connectionEncrypters: [noiseHFS(), noise()],
    streamMuxers: [yamux()],
    connectionGater: { denyDialMultiaddr: () => false },
    services: { policy: postQuantumPolicy({ require: 'known-peers' }) }
  }))
}

export const dial = async (index, address) => nodes[index].dial(multiaddr(address), { force: true }).then(({ encryption }) => encryption, ({ message }) => message)
export const allowRollback = async (index, peerId) => nodes[index].services.policy.allowRollback(peerId)
export const warnings = async () => (await Promise.all(nodes.map(async node => (await node.services.policy.report()).warnings))).flat()
export const listings = () => listingsDone
