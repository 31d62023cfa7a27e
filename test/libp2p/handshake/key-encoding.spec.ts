import { generateKeyPair, publicKeyToProtobuf } from '@libp2p/crypto/keys'
import { expect } from 'aegir/chai'
import { checkKeyEncoding } from '../../../src/libp2p/handshake/key-encoding.ts'
import { fromHex } from '../../fixtures/bytes.ts'

const ALGORITHM = '300d06092a864886f70d0101010500'

const tagged = (tag: string, hex: string): string => `${tag}${(hex.length / 2).toString(16).padStart(2, '0')}${hex}`
const spki = (numbers: string, after = ''): string =>
  tagged('30', ALGORITHM + tagged('03', `00${tagged('30', numbers)}`) + after)
const rsa = (der: string): Uint8Array => fromHex(`0800${tagged('12', der)}`)

describe('the encoding of an identity key', () => {
  it('passes for the keys that libp2p makes, and for lengths of each form', async () => {
    for (const key of [generateKeyPair('Ed25519'), generateKeyPair('secp256k1'), generateKeyPair('RSA', 2048)]) {
      checkKeyEncoding(publicKeyToProtobuf((await key).publicKey))
    }

    checkKeyEncoding(rsa(spki('02810105020103')))
  })

  for (const [name, key] of Object.entries({
    'a modulus that announces 2 GiB': rsa(spki('02847fffffff020103')),
    'an exponent that runs past the end': rsa(spki('0201050282ffff03')),
    'an indefinite length': rsa(spki('0280020103')),
    'a length that is cut off': rsa(spki('0201050282')),
    'a third number': rsa(spki('020105020103020101')),
    'an element after the bit string': rsa(spki('020105020103', '02847fffffff')),
    'an element after the key': rsa(`${spki('020105020103')}02847fffffff`),
    'another algorithm': rsa(spki('020105020103').replace('0609', '067f')),
    'no data': rsa(''),
    'the type ECDSA, whose data is DER too': fromHex('0803120602847fffffff')
  })) {
    it(`is refused with ${name}`, () => {
      expect(() => checkKeyEncoding(key)).to.throw('not encoded as libp2p specifies')
    })
  }
})
