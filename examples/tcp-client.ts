// Sends standard input to tcp-server.ts, and prints what comes back. The server prints the arguments.
//
//   node examples/tcp-client.ts PORT XXhfs|pqXX|XX FINGERPRINT
/* eslint-disable no-console */
import { createConnection } from 'node:net'
import { Duplex } from 'node:stream'
import { pipeline } from 'node:stream/promises'
import { connect, duplexOptions } from 'libp2p-noise-hfs/channel'
import { fingerprint, generateStaticKey, suiteFromName } from 'libp2p-noise-hfs/noise'
import { HOST, PROLOGUE, PROTOCOLS } from './tcp-shared.ts'

async function main ([port, pattern, serverFingerprint]: string[]): Promise<void> {
  const name = PROTOCOLS.get(pattern)

  if (name == null || serverFingerprint == null) {
    throw new Error(`Usage: node examples/tcp-client.ts PORT ${[...PROTOCOLS.keys()].join('|')} FINGERPRINT`)
  }

  const suite = await suiteFromName(name)
  const staticKeyPair = await generateStaticKey(suite)
  const channel = await connect(createConnection({ host: HOST, port: Number(port), noDelay: true }), {
    protocols: [{ suite, staticKeyPair, verifyRemoteKey: key => fingerprint(suite.keyAlgorithm.name, key) === serverFingerprint.toLowerCase() }],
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
