// A few crafted bytes of DER can make the key parser of @libp2p/crypto use up the heap. Before 5.1.22 any false length does it. In
// later releases, a sequence in place of the bit string does. The application chooses the release, so this file checks the whole
// structure of a key first.
import { equalBytes } from '@noble/curves/utils.js'
import { hexToBytes } from '@noble/hashes/utils.js'
import { reader } from 'protons-runtime'

const RSA = 0
const ED25519 = 1
const SECP256K1 = 2

const INTEGER = 0x02
const BIT_STRING = 0x03
const SEQUENCE = 0x30

// The object identifier rsaEncryption, and its NULL parameters.
const RSA_ALGORITHM = hexToBytes('06092a864886f70d0101010500')

/** Throws unless `identityKey` has exactly two fields: the type (RSA, Ed25519 or secp256k1) and then the key. */
export function checkKeyEncoding (identityKey: Uint8Array): void {
  const input = reader(identityKey)
  const [typeTag, type, dataTag] = [input.uint32(), input.uint32(), input.uint32()]
  const data = input.bytes()

  expectEncoding(typeTag === 8 && dataTag === 18 && input.pos === input.len && [RSA, ED25519, SECP256K1].includes(type))

  if (type === RSA) {
    const [publicKeyInfo] = derElements(data, SEQUENCE)
    const [algorithm, bits] = derElements(publicKeyInfo, SEQUENCE, BIT_STRING)
    const [numbers] = derElements(bits.subarray(1), SEQUENCE)

    derElements(numbers, INTEGER, INTEGER)
    expectEncoding(equalBytes(algorithm, RSA_ALGORITHM) && bits[0] === 0)
  }
}

/** The contents of the DER elements in `bytes`, which must have these tags and fill it exactly. */
function derElements (bytes: Uint8Array, ...tags: number[]): Uint8Array[] {
  let end = 0

  const contents = tags.map(tag => {
    const [found, first, second, third] = bytes.subarray(end, end + 4)

    // A length below 128 stands for itself. 0x81 and 0x82 announce a length of one byte and of two.
    const [header, length] = first === 0x81 ? [3, second] : first === 0x82 ? [4, second * 256 + third] : [2, first]

    expectEncoding(found === tag && (first < 0x80 || header > 2))
    end += header + length

    return bytes.subarray(end - length, end)
  })

  expectEncoding(end === bytes.length)

  return contents
}

/** Its callers catch the error, and name what was wrongly encoded. */
export function expectEncoding (condition: boolean): void {
  if (!condition) {
    throw new Error('it is not encoded as libp2p specifies')
  }
}
