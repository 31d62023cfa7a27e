import { element, fact } from './dom.ts'
import type { Verdict } from './verdict.ts'

/** Fills the half of a card that says what came of a connection. */
export function showOutcome (panel: HTMLElement, { tone, title, explanation }: Verdict, facts: HTMLElement[]): void {
  panel.dataset.tone = tone
  panel.querySelector('.verdict')?.replaceChildren(element('h3', '', title), element('p', '', explanation))
  showFacts(panel, facts)
}

/** Leaves the verdict alone, which a screen reader would read again. */
export function showFacts (panel: HTMLElement, facts: HTMLElement[]): void {
  panel.querySelector('.facts')?.replaceChildren(...facts)
}

export function blankFacts (terms: string[]): HTMLElement[] {
  return terms.map(term => fact(term, element('span', 'muted', '–')))
}
