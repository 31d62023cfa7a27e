// Channels over the browser's own WebSocket, to the server in ../channel.ts.
import { connect } from '../../../dist/src/channel/index.js'
import { suiteFromName } from '../../../dist/src/noise.js'
import type { Channel } from '../../../dist/src/channel/index.js'

export interface ChannelReport {
  echoed: { bytes: number, error?: string }
  text: ChannelReport['echoed']
  download: ChannelReport['echoed']
  /** The most that the socket had yet to send while the server didn't read. */
  mostUnsent: number
}

const PIECE = Uint8Array.from({ length: 60_000 }, (_, i) => i % 250)

async function dial (path: string): Promise<[Channel, WebSocket]> {
  const suite = await suiteFromName('Noise_NNhfs_25519+MLKEM768_ChaChaPoly_SHA256')
  const socket = new WebSocket(`ws://localhost:${location.hash.slice(1)}${path}`)

  return [await connect(socket, { protocols: [{ suite }] }), socket]
}

async function read ({ readable }: Channel): Promise<ChannelReport['echoed']> {
  let bytes = 0

  try {
    await readable.pipeTo(new WritableStream({
      write (chunk) {
        if (!chunk.every((byte, i) => byte === (bytes + i) % 250)) {
          throw new Error('the bytes differ')
        }

        bytes += chunk.length
      }
    }))
  } catch (err) {
    return { bytes, error: String(err) }
  }

  return { bytes }
}

async function echo (): Promise<Pick<ChannelReport, 'echoed' | 'mostUnsent'>> {
  const [channel, socket] = await dial('/echo')
  const writer = channel.writable.getWriter()
  const reading = read(channel)
  let mostUnsent = 0

  for (let i = 0; i < 300; i++) {
    await writer.write(PIECE)
    mostUnsent = Math.max(mostUnsent, socket.bufferedAmount)
  }

  await writer.close()
  await channel.closed

  return { echoed: await reading, mostUnsent }
}

/** Reads nothing until the socket has closed. */
async function readLate (path: string): Promise<ChannelReport['echoed']> {
  const [channel, socket] = await dial(path)

  await new Promise(resolve => { socket.addEventListener('close', resolve) })

  return read(channel)
}

/** Reads nothing for as long as the server would need to send everything. */
async function download (): Promise<ChannelReport['echoed']> {
  const [channel] = await dial('/download')

  await new Promise(resolve => setTimeout(resolve, 2000))

  const report = await read(channel)

  await channel.writable.close()
  await channel.closed

  return report
}

async function run (): Promise<ChannelReport> {
  return { ...await echo(), text: await readLate('/text'), download: await download() }
}

Object.assign(globalThis, { outcome: run() })
