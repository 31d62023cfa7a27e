// Multiaddrs as people paste them. The `probe` command and the demo page both read them here.

// Spaces, commas, quotes and brackets, of JSON, YAML, Markdown or a word processor. No multiaddr needs any.
// Brackets after a slash, as in /ip4/<host>, stay in the address, so that its error shows them.
const SEPARATORS = /[\s,;"'`‘’“”()]+|(?<!\/)[<[{]|[>\]}](?<!\/[<[{][\w:.-]{1,64}.)/g

// A comment, a list's bullet, and the wrapper with which Node prints a Multiaddr.
const DECORATIONS = /(^|\s)#.*|^\s*([-*+•]|\d+[.)])\s|\bMultiaddr(?=\()/g

const MAX_ESCAPED_LENGTH = 4096
const ADDRESS_START = /^\/(ip[46]|dns[46]?|dnsaddr|unix)\//

/** The addresses on one line, unchecked. They come one at a time, since a line may hold millions. */
export function * splitAddresses (line: string): Generator<string> {
  const text = line.replace(/\p{Cf}/gu, '').replace(DECORATIONS, ' ')
  let start = 0

  for (const { 0: separator, index } of `${text} `.matchAll(SEPARATORS)) {
    if (index > start) {
      yield unescapeSlashes(text.slice(start, index))
    }

    start = index + separator.length
  }
}

/** JSON may escape each slash. Replacing millions of them takes much memory, and a word that long is no address. */
function unescapeSlashes (word: string): string {
  return word.slice(0, MAX_ESCAPED_LENGTH).replaceAll('\\/', '/') + word.slice(MAX_ESCAPED_LENGTH)
}

/** The addresses in a field or an argument, where a terminal or a mail may have wrapped one over several lines. */
export function splitWrappedAddresses (text: string): string[] {
  const addresses: string[] = []

  for (const [line] of linesOf(text)) {
    for (const [index, part] of [...splitAddresses(line)].entries()) {
      const start = index > 0 || ADDRESS_START.test(part) ? '' : addresses.pop() ?? ''

      addresses.push(start + part)
    }
  }

  return addresses
}

/** The lines that aren't empty, each with its `index` in the text. */
export function linesOf (text: string): Iterable<RegExpExecArray> {
  return text.matchAll(/[^\r\n]+/g)
}
