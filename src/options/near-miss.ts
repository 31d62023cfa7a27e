/** Whether `key` looks like an attempt to write `option`: in another case, with a typo, or with words left out. */
export function isNearMiss (key: string, option: string): boolean {
  const [given, real] = [key, option].map(name => name.toLowerCase().replace(/[-_ ]/g, ''))

  // One edit turns a very short name into an unrelated word, as `ad` into `id`.
  const typos = Math.min(2, Math.floor(real.length / 4))

  if (isWithinEdits(given, real, typos) || (typos > 0 && sorted(given) === sorted(real))) {
    return true
  }

  return given.length >= Math.max(6, 0.4 * real.length) && wordsOf(key).every(word => wordsOf(option).includes(word))
}

/** Whether `from` becomes `to` if at most `edits` letters are dropped, added or replaced. Brute force is quick for two edits. */
function isWithinEdits (from: string, to: string, edits: number): boolean {
  if (from === '' || to === '') {
    return from.length + to.length <= edits
  }

  if (from[0] === to[0]) {
    return isWithinEdits(from.slice(1), to.slice(1), edits)
  }

  return edits > 0 && (
    isWithinEdits(from.slice(1), to, edits - 1) ||
    isWithinEdits(from, to.slice(1), edits - 1) ||
    isWithinEdits(from.slice(1), to.slice(1), edits - 1)
  )
}

function sorted (letters: string): string {
  return [...letters].sort().join('')
}

function wordsOf (name: string): string[] {
  return name.split(/(?=[A-Z])|[-_ ]/).map(word => word.toLowerCase())
}
