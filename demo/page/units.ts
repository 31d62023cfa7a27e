export function formatBytes (length: number): string {
  return `${length.toLocaleString('en')} B`
}

export function formatTime (milliseconds: number): string {
  return `${milliseconds.toFixed(milliseconds < 10 ? 2 : 1)} ms`
}
