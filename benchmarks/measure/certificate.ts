import { generateKeyPairSync, sign } from 'node:crypto'

const [INTEGER, BIT_STRING, OID, UTF8_STRING, GENERALIZED_TIME, SEQUENCE, SET] = [0x02, 0x03, 0x06, 0x0c, 0x18, 0x30, 0x31]
const ED25519 = der(SEQUENCE, der(OID, Buffer.of(0x2b, 0x65, 0x70)))
const COMMON_NAME = der(OID, Buffer.of(0x55, 0x04, 0x03))

/** A new key and its X.509 certificate (RFC 5280, section 4.1), which Node has no function to make. */
export function selfSigned (host: string): { key: string, cert: string } {
  const { publicKey, privateKey } = generateKeyPairSync('ed25519')
  const name = der(SEQUENCE, der(SET, der(SEQUENCE, COMMON_NAME, der(UTF8_STRING, Buffer.from(host)))))
  const validity = der(SEQUENCE, der(GENERALIZED_TIME, Buffer.from('20000101000000Z')), der(GENERALIZED_TIME, Buffer.from('99991231235959Z')))
  const body = der(SEQUENCE, der(INTEGER, Buffer.of(1)), ED25519, name, validity, name, publicKey.export({ type: 'spki', format: 'der' }))
  const certificate = der(SEQUENCE, body, ED25519, der(BIT_STRING, Buffer.of(0), sign(null, body, privateKey)))

  return {
    key: privateKey.export({ type: 'pkcs8', format: 'pem' }).toString(),
    cert: `-----BEGIN CERTIFICATE-----\n${certificate.toString('base64')}\n-----END CERTIFICATE-----\n`
  }
}

/** For contents of up to 255 bytes. */
function der (tag: number, ...parts: Buffer[]): Buffer {
  const content = Buffer.concat(parts)

  return Buffer.concat([content.length < 128 ? Buffer.of(tag, content.length) : Buffer.of(tag, 0x81, content.length), content])
}
