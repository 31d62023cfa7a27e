// An application on libp2p 2, whose streams the package can't use. It must learn that at the start, not at a dial.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { createLibp2p } from 'libp2p'
import { noise, noiseHFS, postQuantumPolicy } from 'libp2p-noise-hfs'

const setUps = {
  'noiseHFS()': { connectionEncrypters: [noiseHFS()] },
  'noise()': { connectionEncrypters: [noise()] },
  'both and a policy': {
    connectionEncrypters: [noiseHFS(), noise()],
    services: { policy: postQuantumPolicy({ require: 'always' }) }
  }
}

for (const [name, options] of Object.entries(setUps)) {
  await test(`a node with ${name} doesn't start, and names the version needed`, async () => {
    await assert.rejects(async () => (await createLibp2p(options)).stop(), /libp2p 3/)
  })
}
