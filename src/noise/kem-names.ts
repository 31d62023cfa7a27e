/** `MLKEM768` for `M768`, and so for the other sizes. Any other name stays as it is. */
export function longKemName (name: string): string {
  return String(name).replace(/^M(512|768|1024)$/, 'MLKEM$1')
}

/** The same for each part of a key algorithm's name. A key serves a KEM under either spelling. */
export function longKeyName (name: string): string {
  return name.split('+').map(longKemName).join('+')
}
