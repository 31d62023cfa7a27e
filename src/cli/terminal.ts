import { getSystemErrorMap, styleText } from 'node:util'

/** The streams of a command. Each print ends its line. */
export interface Terminal {
  colour: boolean
  input(): AsyncIterable<Uint8Array>
  print(text: string): void
  printError(text: string): void

  /** Replaces the line of progress, and an empty text removes it. Absent unless someone is watching. */
  showProgress?(text: string): void
}

export type Style = 'bold' | 'dim' | 'red' | 'green' | 'yellow' | 'cyan'

/** FORCE_COLOR comes before NO_COLOR, as it does in Node. */
export function wantsColour (isTTY: boolean | undefined, env: Record<string, string | undefined>): boolean {
  const { FORCE_COLOR: force = '', NO_COLOR: never = '', TERM: term } = env

  if (force !== '') {
    return force !== '0' && force !== 'false'
  }

  return isTTY === true && never === '' && term !== 'dumb'
}

export function paint ({ colour }: Terminal, style: Style | undefined, text: string): string {
  return colour && style != null ? styleText(style, text, { validateStream: false }) : text
}

export function complain (terminal: Terminal, message: string): void {
  terminal.printError(`noise-hfs: ${brief(message, 800)}`)
}

/** Why a file can't be read or written. Node's own message repeats the path and names the system call. */
export function systemReason ({ errno, message }: NodeJS.ErrnoException): string {
  return getSystemErrorMap().get(errno ?? 0)?.[1] ?? message
}

/** Text from a file, a peer or an argument must not break its line, hide in it or steer the terminal. */
export function printable (text: string): string {
  return text.replace(/[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu, character => `\\u{${character.codePointAt(0)?.toString(16)}}`)
}

/** Printable text of about `limit` characters at most. It loses its middle, since a cause may be at either end. */
export function brief (text: string, limit: number): string {
  const half = limit / 2
  const cut = (long: string): string => long.length > limit ? `${long.slice(0, half)}...${long.slice(-half)}` : long

  return cut(printable(cut(text)))
}
