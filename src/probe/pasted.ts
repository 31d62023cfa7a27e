// Multiaddrs as people paste them. The `probe` command and the demo page both read them here.

// Spaces, commas, quotes and brackets, of JSON, YAML, Markdown or a word processor. No multiaddr needs any.
// Brackets after a slash, as in /ip4/<host>, stay in the address, so that its error shows them.
const SEPARATORS = /[\s,;"'`‘’“”()]+|(?<!\/)[<[{]|[>\]}](?<!\/[<[{][\w:.-]{1,64}.)/

// A comment, a list's bullet, and the wrapper with which Node prints a Multiaddr.
const DECORATIONS = /(^|\s)#.*|^\s*([-*+•]|\d+[.)])\s|\bMultiaddr(?=\()/g

const ADDRESS_START = /^\/(ip[46]|dns[46]?|dnsaddr|unix)\//

/** The addresses on one line, unchecked. */
export function splitAddresses (line: string): string[] {
  return line
    .replace(/\p{Cf}/gu, '')
    .replace(DECORATIONS, ' ')
    .replaceAll('\\/', '/')
    .split(SEPARATORS)
    .filter(text => text !== '')
}

/** The addresses in a field or an argument, where a terminal or a mail may have wrapped one over several lines. */
export function splitWrappedAddresses (text: string): string[] {
  const addresses: string[] = []

  for (const [first, ...others] of linesOf(text).map(splitAddresses).filter(parts => parts.length > 0)) {
    const start = ADDRESS_START.test(first) ? '' : addresses.pop() ?? ''

    addresses.push(start + first, ...others)
  }

  return addresses
}

export function linesOf (text: string): string[] {
  return text.split(/\r\n|[\r\n]/)
}
