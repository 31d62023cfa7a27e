import { readFileSync } from 'node:fs'
import { expect } from 'aegir/chai'
import { parseVectorFile } from '../../src/vectors/file.ts'
import { replayVector } from '../../src/vectors/replay.ts'

for (const [maker, count] of [['snow', 9], ['clatter', 7]] as const) {
  describe(`the vectors that ${maker} made`, () => {
    const vectors = parseVectorFile(readFileSync(new URL(`../../vectors/${maker}.json`, import.meta.url))) as any[]

    it('have every KEM size, and a pattern with two different psks', () => {
      expect(vectors).to.have.lengthOf(count)
      expect(vectors.map(vector => vector.protocol_name).join()).to.include('KEM512').and.include('KEM768').and.include('KEM1024')
      expect(vectors.some(vector => new Set(vector.init_psks).size === 2)).to.equal(true)
    })

    for (const vector of vectors) {
      it(`match ${vector.protocol_name}, on the fastest providers and on noble`, async () => {
        for (const providers of [undefined, ['noble' as const]]) {
          expect(await replayVector(vector, { providers })).to.include({ handshakeHash: true, transportMessages: 4 })
        }
      })
    }
  })
}
