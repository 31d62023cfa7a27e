/**
 * Removes a race in `@libp2p/webrtc` 6.0, which stock nodes have too. A /webrtc dialer waits for its channel `init` to
 * open and then to close, before any upgrade. If the listener has closed it already, the dialer waits until its
 * time-out. So an event that it has missed is repeated. It takes a page's class, or that of node-datachannel.
 */
export function repeatInitChannelEvents ({ prototype }: { prototype: any }): void {
  const { createDataChannel } = prototype

  prototype.createDataChannel = function (...args: unknown[]) {
    const channel: RTCDataChannel = createDataChannel.apply(this, args)
    const { addEventListener } = channel

    if (args[0] === 'init') {
      channel.addEventListener = (type: string, listener: any) => {
        const isPast = { open: channel.readyState !== 'connecting', close: channel.readyState === 'closed' }[type]

        addEventListener.call(channel, type, listener)

        if (isPast === true) {
          queueMicrotask(() => listener(new Event(type)))
        }
      }
    }

    return channel
  }
}
