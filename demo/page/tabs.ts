import { peerIdFromString } from '@libp2p/peer-id'
import { CHAT_PROTOCOL, chatOn } from './chat.ts'
import { byId } from './dom.ts'
import { logMessage, onSend } from './messages.ts'
import { showFacts, showOutcome } from './outcome.ts'
import { dialTab, startTabNode } from './tab-node.ts'
import { BAD_LINK, CLOSED, CONNECTED, DIALING, NO_RELAY, REDIALING, STARTING, WAITING, connectionFacts, dialFailure, linkFailure, nodeFacts } from './tab-verdict.ts'
import type { Chat } from './chat.ts'
import type { Verdict } from './verdict.ts'
import type { Connection, Stream } from '@libp2p/interface'

/** Waits at `relay` for another tab, and dials the one that the page's URL names, if any. */
export async function setUpTabs (relay: string): Promise<void> {
  const panel = byId('tabs-outcome')
  const invitation = byId<HTMLAnchorElement>('invitation')
  let current: { connection: Connection, chat: Chat } | undefined

  showOutcome(panel, STARTING, connectionFacts())

  const node = await startTabNode(relay).catch((err: Error) => {
    showOutcome(panel, err.name === 'UnsupportedListenAddressesError' ? NO_RELAY : dialFailure(err), connectionFacts())
  })

  if (node == null) {
    return
  }

  const isToRelay = ({ remoteAddr }: Connection): boolean => remoteAddr.toString() === relay
  const hasRelay = (): boolean => node.getConnections().some(isToRelay)

  const refresh = async (): Promise<void> => {
    const report = await node.services.policy.report()

    showFacts(panel, [...connectionFacts(current?.connection), ...nodeFacts(report, hasRelay())])
    invitation.hidden = current != null || !hasRelay() || panel.dataset.tone === 'busy'
    byId<HTMLFieldSetElement>('compose').disabled = current == null
  }

  const show = (verdict: Verdict): void => {
    showOutcome(panel, verdict, connectionFacts(current?.connection))
    void refresh()
  }

  /** The newest tab wins, so that one that was reloaded never waits for its former self to time out. */
  const talk = (stream: Stream, connection: Connection): void => {
    const chat = chatOn(stream, text => {
      logMessage('Other tab', text)
      void refresh()
    })

    current?.connection.abort(new Error('a newer tab dialed'))
    current = { connection, chat }
    show(CONNECTED)

    void chat.ended.then(err => {
      connection.abort(err ?? new Error('the chat ended'))

      if (current?.chat === chat) {
        current = undefined
        show(err == null ? CLOSED : linkFailure(err))
      }
    })
  }

  onSend(async text => {
    await current?.chat.send(text)
    void refresh()
  })

  node.addEventListener('connection:close', ({ detail }) => {
    if (current == null && isToRelay(detail)) {
      show(NO_RELAY)
    } else {
      void refresh()
    }
  })

  // Chromium drops a closing tab's WebRTC links in silence, so the other tab would have to time out.
  addEventListener('pagehide', () => { current?.connection.abort(new Error('this tab was left')) })

  // libp2p runs no handler on a relayed connection unless it asks for that, so a chat is always direct.
  await node.handle(CHAT_PROTOCOL, talk)
  invitation.href = `?tab=${node.peerId}#tabs`

  // The link holds only an id, so no link can send the page to another host.
  const other = new URLSearchParams(location.search).get('tab')

  if (other == null || !isPeerId(other)) {
    show(other == null ? WAITING : BAD_LINK)

    return
  }

  try {
    show(DIALING)
    const connection = await dialTab(node, relay, other, () => { show(REDIALING) })

    talk(await connection.newStream(CHAT_PROTOCOL), connection)
  } catch (err) {
    show(dialFailure(err))
  }
}

function isPeerId (text: string): boolean {
  try {
    return peerIdFromString(text).toString() === text
  } catch {
    return false
  }
}
