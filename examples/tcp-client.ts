// Sends standard input to tcp-server.ts, and prints what comes back. The server prints the arguments.
//
//   node examples/tcp-client.ts PORT hybridXX FINGERPRINT
//   node examples/tcp-client.ts PORT hybridIK PUBLIC_KEY
/* eslint-disable no-console */
import { createConnection } from 'node:net'
import { Duplex } from 'node:stream'
import { pipeline } from 'node:stream/promises'
import { connect, duplexOptions } from 'libp2p-noise-hfs/channel'
import { fingerprint, generateStaticKey, suiteFromName } from 'libp2p-noise-hfs/noise'
import { HOST, PROLOGUE, PROTOCOLS } from './tcp-shared.ts'

async function main ([port, pattern, serverKey]: string[]): Promise<void> {
  const name = PROTOCOLS.get(pattern)

  if (name == null || serverKey == null) {
    throw new Error('Usage: node examples/tcp-client.ts PORT hybridXX FINGERPRINT, or PORT hybridIK PUBLIC_KEY')
  }

  const suite = await suiteFromName(name)
  const staticKeyPair = await generateStaticKey(suite)
  const trust = pattern === 'hybridIK'
    ? { remoteStaticKey: Buffer.from(serverKey, 'hex') }
    : { verifyRemoteKey: (key: Uint8Array) => fingerprint(suite.keyAlgorithm.name, key) === serverKey.toLowerCase() }
  const channel = await connect(createConnection({ host: HOST, port: Number(port), noDelay: true }), {
    protocols: [{ suite, staticKeyPair, ...trust }],
    prologue: PROLOGUE
  })

  console.error(`Connected with ${channel.protocol}`)

  await pipeline(process.stdin, new Duplex(duplexOptions(channel)), process.stdout)
}

main(process.argv.slice(2)).catch((err: Error) => {
  console.error(err.message)
  process.stdin.destroy()
  process.exitCode = 1
})
