import type { Libp2p } from '@libp2p/interface'

/**
 * node-datachannel loses about one `/webrtc` dial in a hundred on loopback, between stock nodes too, before the
 * dialer's upgrade starts. Only such a dial is made again. It runs on Node and in a page.
 */
export async function redialIfLost <T> (dialer: Libp2p, dial: () => Promise<T>): Promise<T> {
  const { upgrader } = Reflect.get(dialer, 'components')
  const { upgradeOutbound } = upgrader
  let upgrades = 0

  upgrader.upgradeOutbound = (outer: unknown, options: { skipEncryption?: boolean }) => {
    // The relayed connection that carries the signalling doesn't count.
    if (options.skipEncryption === true) {
      upgrades++
    }

    return upgradeOutbound.call(upgrader, outer, options)
  }

  for (let tries = 1; ; tries++) {
    try {
      return await dial()
    } catch (err) {
      if (upgrades > 0 || tries === 3 || (err as Error).name === 'PostQuantumRequiredError') {
        throw err
      }
    }
  }
}
