// One handshake and one greeting each way, on loopback TCP. README.md has the contract.
import { defaultLogger } from '@libp2p/logger'
import { peerIdFromPrivateKey } from '@libp2p/peer-id'
import { noiseHFS } from '../src/index.ts'
import { runCommand, say } from './js/command.ts'
import { ENCRYPTER_OPTIONS, encrypterInit } from './js/encrypter-options.ts'
import { IDENTITY_OPTIONS, identityOf } from './js/identity-options.ts'
import { accept, dial } from './js/raw-tcp.ts'
import type { MessageStream, MultiaddrConnection } from '@libp2p/interface'

const GREETING = 'hello from JS'
const MAX_GREETING_LENGTH = 1024

await runCommand({ ...ENCRYPTER_OPTIONS, ...IDENTITY_OPTIONS }, async ({ role, port, flags }) => {
  const { privateKey, identity } = await identityOf(flags)
  const peerId = peerIdFromPrivateKey(privateKey)
  const encrypter = noiseHFS({ ...encrypterInit(flags), identity })({
    privateKey,
    peerId,
    logger: defaultLogger(),
    upgrader: { getStreamMuxers: () => new Map() }
  })

  say('LOCAL', peerId)

  async function converse (raw: MultiaddrConnection): Promise<void> {
    const secure = role === 'listen' ? 'secureInbound' : 'secureOutbound'
    const { connection, remotePeer } = await encrypter[secure](raw, { skipStreamMuxerNegotiation: true })

    say('PEER', remotePeer)

    if (role === 'listen') {
      sendGreeting(connection)
      await readGreeting(connection)
    } else {
      await readGreeting(connection)
      sendGreeting(connection)
    }

    await raw.close()
  }

  await (role === 'listen' ? accept(port, actual => { say('READY', actual) }, converse) : dial(port, converse))
})

function sendGreeting (connection: MessageStream): void {
  connection.send(new TextEncoder().encode(`${GREETING}\n`))
  say('SENT', GREETING)
}

async function readGreeting (connection: MessageStream): Promise<void> {
  const line = await readLine(connection).catch((err: Error) => {
    throw new Error(`reading the greeting: ${err.message}`)
  })

  say('RECV', line)

  if (!line.startsWith('hello from ')) {
    throw new Error('the peer sent something other than a greeting')
  }
}

/**
 * Frame boundaries carry no meaning, so a line may come in several
 */
async function readLine (connection: MessageStream): Promise<string> {
  const decoder = new TextDecoder()
  let text = ''

  for await (const chunk of connection) {
    text += decoder.decode(chunk.subarray(), { stream: true })

    if (text.includes('\n')) {
      return text.slice(0, text.indexOf('\n'))
    }

    if (text.length > MAX_GREETING_LENGTH) {
      throw new Error('it is too long')
    }
  }

  throw new Error('the connection closed first')
}
