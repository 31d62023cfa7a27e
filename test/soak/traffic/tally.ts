/* eslint-disable no-console */
export const PATHS = ['tcp', 'websocket', 'relay', 'webrtc', 'webrtc-direct'] as const

export type Path = typeof PATHS[number]

const MOST_FAULTS_SHOWN = 200

const noCounts = {
  connections: 0,
  /** Connections that the soak cut, or that a restart met. */
  cut: 0,
  /** Dials that a cut or a restart met. */
  cutDials: 0,
  /** Dials that WebRTC lost before the dialer's upgrade began, as it does between stock nodes. */
  lostDials: 0,
  whole: 0,
  prefixes: 0,
  /** Prefixes whose reader got no error, since libp2p's muxers end their streams cleanly when a connection fails. */
  quietPrefixes: 0,
  bytes: 0
}

export type Counts = typeof noCounts

/** What the traffic has done, and what went wrong. */
export class Tally {
  readonly paths = Object.fromEntries(PATHS.map(path => [path, { ...noCounts }])) as Record<Path, Counts>
  restarts = 0
  faults = 0

  fault (where: string, what: unknown): void {
    if (++this.faults <= MOST_FAULTS_SHOWN) {
      console.log(`FAULT ${where}: ${what instanceof Error ? what.stack : what}`)
    }
  }

  note (text: string): void {
    console.log(`  ${text}`)
  }

  toString (): string {
    const total = (name: keyof Counts): string => PATHS.reduce((sum, path) => sum + this.paths[path][name], 0).toLocaleString('en')

    return `${total('connections')} connections (${total('cut')} cut), ${total('whole')} whole transfers, ${total('prefixes')} prefixes, ${total('bytes')} bytes, ${this.restarts} restarts, ${this.faults} faults`
  }

  table (): string {
    const rows = [['', ...Object.keys(noCounts)], ...PATHS.map(path => [path, ...Object.values(this.paths[path]).map(n => n.toLocaleString('en'))])]

    return rows.map(row => row.map(cell => cell.padStart(15)).join('')).join('\n')
  }
}
