// The static imports load libp2p's own packages, which a node has whatever its encrypter, and neither encrypter.
import { answerParent } from '../measure/child.ts'
import { importNative } from '../measure/native.ts'
import { Peers, expectWorking } from '../measure/peers.ts'
import { pipe } from '../measure/pipe.ts'

export interface ColdStart {
  importMs: number

  /** With the construction of both encrypters, and whatever they load or test on first use. */
  handshakeMs: number
}

const which = JSON.parse(process.argv[2])
const raw = pipe()

const start = performance.now()
const factory = which === 'stock'
  ? (await import('@libp2p/noise')).noise
  : (await import('libp2p-noise-hfs')).noiseHFS.bind(null, { crypto: which === 'native' ? await importNative() : undefined })
const imported = performance.now()
const ends = await new Peers(factory()).connect(raw)
const connected = performance.now()

await expectWorking(ends)
answerParent<ColdStart>({ importMs: imported - start, handshakeMs: connected - imported })
