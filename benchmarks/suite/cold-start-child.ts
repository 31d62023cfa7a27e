// The static imports load libp2p's own packages, which a node has whatever its encrypter, and neither encrypter.
import { answerParent } from '../measure/child.ts'
import { Peers, expectWorking } from '../measure/peers.ts'
import { pipe } from '../measure/pipe.ts'

export interface ColdStart {
  importMs: number

  /** With the construction of both encrypters, and whatever they load or test on first use. */
  handshakeMs: number
}

const isStock = JSON.parse(process.argv[2]) === 'stock'
const raw = pipe()

const start = performance.now()
const factory = isStock ? (await import('@libp2p/noise')).noise : (await import('libp2p-noise-hfs')).noiseHFS
const imported = performance.now()
const ends = await new Peers(factory()).connect(raw)
const connected = performance.now()

await expectWorking(ends)
answerParent<ColdStart>({ importMs: imported - start, handshakeMs: connected - imported })
