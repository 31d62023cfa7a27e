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
    'UTF-16 without a mark': utf16,
    'big-endian UTF-16': text => utf16(`\ufeff${text}`).swap16(),
    'big-endian UTF-16 without a mark': text => utf16(text).swap16(),
    'a label that looks like JSON': text => text.replace('"protocol_name"', '"name": "}\\"name\\": {\\\\", $&')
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

  it('refuses a field that a later one would hide', async () => {
    expectMistake(await verify(clean.replace('"protocol_name"', '"handshake_hash": "00", $&')), 'repeats the field "handshake_hash"')
  })
})
