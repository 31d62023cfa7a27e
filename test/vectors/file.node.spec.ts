import { expect } from 'aegir/chai'
import { expectMistake, output, verify } from '../cli/run.ts'

describe('reading a vector file', () => {
  let clean: string

  before(async () => {
    clean = await output('vectors', 'generate', 'XXhfs+psk3', 'K', '--seed', '01')
  })

  const utf16 = (text: string): Buffer => Buffer.from(text, 'utf16le')

  const forms: Record<string, (text: string) => string | Uint8Array> = {
    'a byte-order mark': text => `\ufeff${text}`,
    CRLF: text => text.replaceAll('\n', '\r\n'),
    'upper-case hex': text => text.replace(/"[0-9a-f]+"/g, hex => hex.toUpperCase()),
    "PowerShell's UTF-16": text => utf16(`\ufeff${text.replaceAll('\n', '\r\n')}`),
    'big-endian UTF-16': text => utf16(`\ufeff${text}`).swap16()
  }

  Object.entries(forms).forEach(([name, rewrite]) => {
    it(`takes ${name}`, async () => {
      expect(rewrite(clean)).to.not.equal(clean)
      expect(await verify(rewrite(clean))).to.deep.equal({ code: 0, stdout: 'standard input: 2 passed\n', stderr: '' })
    })
  })

  const refused = [
    ['', 'the file is empty'],
    ['\ufeff\r\n', 'the file is empty'],
    ['{ "vectors": [\n{', 'the file is not JSON'],
    ['null', 'must be an object, and is null'],
    ['[{}]', 'write { "vectors": [...] }'],
    ['{}', '"vectors" is missing'],
    ['{ "vectors": {} }', '"vectors" must be a list, and is an object'],
    ['{ "vectors": [] }', 'nothing to verify'],
    ['{ "Vectors": [{}] }', '"Vectors" is not a known field']
  ]

  for (const [text, cause] of refused) {
    it(`refuses ${JSON.stringify(text)}`, async () => {
      expectMistake(await verify(text), cause)
    })
  }

  it('refuses UTF-16 without a mark, in a short and printable line', async () => {
    for (const bytes of [utf16(clean), utf16(clean).swap16()]) {
      const result = await verify(bytes)

      expectMistake(result, 'UTF-16 with a byte-order mark')
      expect(result.stderr).to.match(/^[ -~]{1,250}\n$/)
    }
  })

  it('refuses UTF-16 that ends in half a character', async () => {
    expectMistake(await verify(utf16(`\ufeff${clean}`).subarray(0, -1)), 'the file is not JSON')
  })

  it('checks the last of two fields with one name', async () => {
    const wrongFirst = clean.replace('"protocol_name"', '"handshake_hash": "00", $&')
    const wrongLast = clean.replace('"messages"', '"handshake_hash": "00", $&')

    expect(await verify(wrongFirst)).to.include({ code: 0 })
    expect(await verify(wrongLast)).to.include({ code: 1 })
  })
})
