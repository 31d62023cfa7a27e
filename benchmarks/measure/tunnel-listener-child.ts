// The script of a WebRTC Direct listener's process.
import { SETUPS, WEBRTC_DIRECT, startListener } from './tunnel-nodes.ts'

process.once('disconnect', () => process.exit())

const { name, listen }: { name: string, listen: string } = JSON.parse(process.argv[2])
const [setup] = SETUPS.filter(setup => setup.name === name)

process.send?.(await startListener(setup, WEBRTC_DIRECT, [listen]))
