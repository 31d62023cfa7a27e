// Stands in for metric-help.ts, since nothing scrapes a browser.
import type { HELP as TEXTS } from './metric-help.ts'

export const HELP: typeof TEXTS = {}
