import { readFileSync } from 'node:fs'
import path from 'node:path'
import { expect } from 'aegir/chai'
import { parseVectorFile } from '../../src/vectors/file.ts'
import { replayVector } from '../../src/vectors/replay.ts'
import type { ProviderName } from '../../src/crypto/index.ts'
import type { Replay } from '../../src/vectors/replay.ts'

const folder = process.env.NOISE_VECTORS ?? ''

// All of cacophony takes noble about half a minute. Every fifth vector still has each pattern and each set of algorithms.
const NOBLE_STRIDE = 5

const FILES = [
  { file: 'cacophony.json', vectors: 944, messages: 5664 },
  { file: 'noise-c-fallback.json', vectors: 16, messages: 96 },
  { file: 'clatter-pq.json', vectors: 2, messages: 12 },
  { file: 'xxhfs-mlkem768.json', vectors: 2, messages: 18 }
]

async function replayFile (file: string, providers?: ProviderName[], stride = 1): Promise<Replay[]> {
  const vectors = parseVectorFile(readFileSync(path.join(folder, file)))
  const replays = []

  for (let index = 0; index < vectors.length; index += stride) {
    replays.push(await replayVector(vectors[index], { providers }).catch(err => {
      throw new Error(`${file}, vector ${index + 1}: ${err.message}`, { cause: err })
    }))
  }

  return replays
}

describe(`the published vectors${folder === '' ? ' (skipped: NOISE_VECTORS does not name their folder)' : ''}`, function () {
  this.timeout(120_000)

  before(function () {
    if (folder === '') {
      this.skip()
    }
  })

  for (const { file, vectors, messages } of FILES) {
    for (const providers of file === 'cacophony.json' ? [undefined] : [undefined, ['noble' as const]]) {
      it(`match all ${vectors} of ${file} on ${providers ?? 'the fastest providers'}`, async () => {
        const replays = await replayFile(file, providers)

        expect(replays).to.have.lengthOf(vectors)
        expect(replays.filter(replay => replay.handshakeHash && replay.transportMessages >= 2)).to.have.lengthOf(vectors)
        expect(replays.reduce((sum, replay) => sum + replay.handshakeMessages + replay.transportMessages, 0)).to.equal(messages)
      })
    }
  }

  it('match 189 of cacophony.json on noble, with all 59 patterns and all 16 sets of algorithms', async () => {
    const names = (await replayFile('cacophony.json', ['noble'], NOBLE_STRIDE)).map(({ protocolName }) => protocolName.split('_'))

    expect(names).to.have.lengthOf(189)
    expect(new Set(names.map(sections => sections[1])).size).to.equal(59)
    expect(new Set(names.map(sections => sections.slice(2).join())).size).to.equal(16)
  })
})
