// Uses the manual's pinned tab as a page would, for pinned-app.fleet.ts.
import { fingerprintOf } from '../../src/identity/index.ts'
import { securityOf } from '../../src/index.ts'
import { createTab } from './.guide/pinned-tab.js'

// Each call makes a new node on the page's IndexedDB, as a reload does.
export async function visit (card) {
  const { node, greet } = await createTab(card)
  const greeting = await greet()

  return { greeting, peerId: String(node.peerId), own: await fingerprintOf(node), server: securityOf(node.getConnections()[0]).fingerprint }
}

export const visitTwiceAtOnce = async card => Promise.all([visit(card), visit(card)])
