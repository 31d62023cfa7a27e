// The application for workerd. Everything is imported outside a request, as a static import would be.
import { watchImport } from './watch-import.ts'
import type { Target } from './dial.ts'

const onImport = await watchImport()
const { webSockets } = await import('@libp2p/websockets')
const { dial } = await import('./dial.ts')

// libp2p's peer store opens one for locks that it shares with nobody, and workerd has none.
globalThis.BroadcastChannel ??= class extends EventTarget {} as unknown as typeof BroadcastChannel

export default {
  async test (_controller: unknown, env: { target: Target }): Promise<void> {
    // eslint-disable-next-line no-console
    console.log(JSON.stringify({ onImport, dial: await dial([webSockets()], env.target) }))
  }
}
