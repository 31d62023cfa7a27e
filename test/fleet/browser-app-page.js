// Uses the guide's browser app as a page would, for browser-app.fleet.ts.
import { join } from './.guide/tab.js'

const messages = []
let tab

export async function start (relay) {
  tab = await join(relay, text => messages.push(text))

  return tab.address
}

export const connect = async address => { await tab.connect(address) }
export const send = async text => { await tab.send(text) }
export const received = () => messages
export const subscribers = () => tab.node.services.pubsub.getSubscribers('chat').length
export const connections = () => tab.node.getConnections().map(({ remoteAddr, encryption }) => ({ isWebRTC: remoteAddr.toString().includes('/webrtc/'), encryption }))
export const report = async () => tab.node.services.postQuantum.report()

/** The keys in IndexedDB, read without the app's own datastore. */
export async function storedKeys () {
  const resultOf = async request => new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result)
    request.onerror = () => reject(request.error)
  })
  const database = await resultOf(indexedDB.open('chat'))

  return resultOf(database.transaction('chat').objectStore('chat').getAllKeys())
}
