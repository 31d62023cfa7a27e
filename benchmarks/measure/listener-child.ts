// The script of a listener's process.
import { tcp } from '@libp2p/tcp'
import { webSockets } from '@libp2p/websockets'
import { createLibp2p } from 'libp2p'
import { serve } from './links.ts'
import { CONTENDERS, nodeOptions } from './setups.ts'

process.once('disconnect', () => process.exit())

const { name, listen }: { name: string, listen: string } = JSON.parse(process.argv[2])
const [setup] = CONTENDERS.filter(setup => setup.name === name)
const node = await createLibp2p({ ...nodeOptions(setup.dialer), addresses: { listen: [listen] }, transports: [tcp(), webSockets()] })

process.send?.((await serve(node)).toString())
