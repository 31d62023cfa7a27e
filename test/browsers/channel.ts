// Checks channels between a browser's WebSocket and a ws server.
import assert from 'node:assert/strict'
import { once } from 'node:events'
import { setTimeout } from 'node:timers/promises'
import { accept } from 'libp2p-noise-hfs/channel'
import { suiteFromName } from 'libp2p-noise-hfs/noise'
import { WebSocketServer } from 'ws'
import { bundle } from './bundles.ts'
import { htmlWith, serve } from './server.ts'
import type { ChannelReport } from './page/channel.ts'
import type { AddressInfo } from 'node:net'
import type { WebSocket } from 'ws'

const PIECE = Uint8Array.from({ length: 60_000 }, (_, i) => i % 250)
const suite = await suiteFromName('Noise_NNhfs_25519+MLKEM768_ChaChaPoly_SHA256')

export async function checkChannels (visit: (url: string) => Promise<ChannelReport>): Promise<string> {
  const site = await serve({ files: { '/': htmlWith('/app.js'), '/app.js': await bundle({ entryPoints: ['test/browsers/page/channel.ts'] }) } })
  const server = new WebSocketServer({ host: '127.0.0.1', port: 0, maxPayload: 65_536 })
  const outcomes: Array<Promise<string>> = []

  server.on('connection', (socket, { url }) => { outcomes.push(answer(socket, url).then(() => 'closed', err => err.name)) })
  await once(server, 'listening')

  try {
    const { echoed, mostUnsent, text, download } = await visit(`http://localhost:${site.port}/#${(server.address() as AddressInfo).port}`)

    assert.deepEqual(echoed, { bytes: 300 * PIECE.length })
    assert.ok(mostUnsent <= 256 * 1024, `${mostUnsent} bytes were unsent`)
    assert.match(`${text.bytes} ${text.error}`, /^60000 MalformedMessageError: .* text message/)
    assert.deepEqual(download, { bytes: 700 * PIECE.length })
    assert.deepEqual(await Promise.all(outcomes), ['closed', 'UnexpectedEndError', 'closed'])

    return `echoed ${echoed.bytes} bytes with at most ${mostUnsent} unsent, refused a text message, and gave a late reader ${download.bytes} bytes`
  } finally {
    server.close()
    site.stop()
  }
}

async function answer (socket: WebSocket, path?: string): Promise<void> {
  const channel = await accept(socket, { protocols: [{ suite }] })

  if (path === '/echo') {
    // The page's writes pile up meanwhile.
    await setTimeout(500)
    await channel.readable.pipeTo(channel.writable)
  } else if (path === '/download') {
    const writer = channel.writable.getWriter()

    for (let i = 0; i < 700; i++) {
      await writer.write(PIECE)
    }

    await writer.close()
  } else {
    await channel.writable.getWriter().write(PIECE)

    // The channel's last frame leaves at the end of this turn.
    setImmediate(() => { socket.send('text') })
  }

  await channel.closed
}
