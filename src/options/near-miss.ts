import leven from 'leven'

/** Whether `key` looks like an attempt to write `option`: in another case, with a typo, or with words left out. */
export function isNearMiss (key: string, option: string): boolean {
  const [given, real] = [key, option].map(name => name.toLowerCase().replace(/[-_ ]/g, ''))

  // One edit turns a very short name into an unrelated word, as `ad` into `id`.
  const typos = Math.min(2, Math.floor(real.length / 4))

  if (Math.abs(given.length - real.length) <= typos && (leven(given, real) <= typos || (typos > 0 && sorted(given) === sorted(real)))) {
    return true
  }

  return given.length >= Math.max(6, 0.4 * real.length) && wordsOf(key).every(word => wordsOf(option).includes(word))
}

function sorted (letters: string): string {
  return [...letters].sort().join('')
}

function wordsOf (name: string): string[] {
  return name.split(/(?=[A-Z])|[-_ ]/).map(word => word.toLowerCase())
}
