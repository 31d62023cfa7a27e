import { listAlgorithms } from 'libp2p-noise-hfs/crypto'
import { listPatterns } from 'libp2p-noise-hfs/noise'
import { compareForms, modifiersOf, namesOf } from './compare-forms.ts'
import { drawDiagram } from './diagram.ts'
import { byId, element, fact } from './dom.ts'
import { formatBytes, formatTime } from './units.ts'
import type { Choice, Family, Form, RanForm } from './compare-forms.ts'

const TITLES: Record<Family, string> = { classical: 'Classical', postQuantum: 'Post-quantum', hybrid: 'Hybrid', hybridAuth: 'Hybrid auth' }
const DEFAULTS: Choice = { pattern: 'XX', modifier: '', dh: '25519', kem: 'MLKEM768', cipher: 'ChaChaPoly', hash: 'SHA256' }

/** The width of a select that shows `XX · pqXX · XXhfs · hybridXX`, in a font as wide as DejaVu Sans. */
const ALL_NAMES_EM = 17.5

const select = (name: string): HTMLSelectElement => byId<HTMLSelectElement>(name)

export function setUpExplore (): void {
  const form = byId('explore-form')
  let current = new AbortController()

  function run (): void {
    current.abort()
    current = new AbortController()
    offerModifiers()
    void explore(Object.fromEntries(Object.keys(DEFAULTS).map(name => [name, select(name).value])) as Choice, current.signal)
  }

  offerPatterns()

  for (const [kind, names] of Object.entries(listAlgorithms()) as Array<[string, string[]]>) {
    select(kind).append(...names.map(name => new Option(name)))
  }

  for (const [name, value] of Object.entries(DEFAULTS)) {
    select(name).value = value
  }

  form.addEventListener('change', run)
  form.addEventListener('submit', event => {
    event.preventDefault()
    run()
  })

  run()
}

function offerPatterns (): void {
  const kindOf = (name: string): string => {
    if (name.length === 1) {
      return 'One-way'
    }

    return name.includes('1') ? 'Deferred' : 'Fundamental'
  }

  for (const [label, names = []] of Object.entries(Object.groupBy(listPatterns().classical, kindOf))) {
    const group = element('optgroup', '', ...names.map(name => new Option(Object.values(namesOf(name)).join(' · '), name)))

    group.setAttribute('label', label)
    select('pattern').append(group)
  }

  new ResizeObserver(fitPatternLabels).observe(select('pattern'))
}

/** A select can't wrap, so one that is too narrow for a pattern's four names shows the first. */
function fitPatternLabels (): void {
  const list = select('pattern')
  const isWide = list.clientWidth >= ALL_NAMES_EM * parseFloat(getComputedStyle(list).fontSize)

  for (const option of list.options) {
    option.label = isWide ? option.text : option.value
  }
}

/** Keeps the choice if the pattern takes it. */
function offerModifiers (): void {
  const chosen = select('modifier').value
  const modifiers = modifiersOf(select('pattern').value)

  select('modifier').replaceChildren(new Option('none', ''), ...modifiers.map(name => new Option(name, name, false, name === chosen)))
}

async function explore (choice: Choice, signal: AbortSignal): Promise<void> {
  byId('forms').setAttribute('aria-busy', 'true')

  try {
    show(await compareForms(choice, signal))
  } catch (err) {
    if (!signal.aborted) {
      byId('summaries').replaceChildren()
      byId('diagrams').replaceChildren()
      byId('explore-status').textContent = `The handshake failed: ${(err as Error).message}`
    }
  }

  if (!signal.aborted) {
    byId('forms').setAttribute('aria-busy', 'false')
  }
}

function show (forms: Form[]): void {
  const ran = forms.filter(form => 'run' in form)

  byId('summaries').replaceChildren(...forms.map(form => summary(form, ran)))
  byId('diagrams').replaceChildren(...forms.map(form => element('figure', '',
    element('figcaption', '', element('b', '', TITLES[form.family]), 'run' in form ? protocolName(form) : undefined),
    'run' in form ? drawDiagram(form.suite, form.first) : element('p', 'missing', form.reason)
  )))

  byId('explore-status').textContent = ran.length === 0
    ? 'None of the four forms can run.'
    : `Ran ${ran.map(({ suite }) => suite.pattern.name).join(', ')} with empty payloads. Each time is the best of ${ran[0].times.length} runs, for both sides together.`
}

function summary (form: Form, all: RanForm[]): HTMLElement {
  const heading = (name: string): HTMLElement => element('h3', '', element('span', 'family', TITLES[form.family]), ' ', element('span', 'name', name))

  if (!('run' in form)) {
    return element('div', 'summary absent', heading('None'))
  }

  const measure = (term: string, valueOf: (form: RanForm) => number, format: (value: number) => string): HTMLElement => {
    const bar = element('progress', '')

    bar.setAttribute('value', String(valueOf(form) / (Math.max(...all.map(valueOf)) || 1)))
    bar.setAttribute('aria-hidden', 'true')

    return fact(term, format(valueOf(form)), bar)
  }

  return element('div', `summary ${form.suite.kem == null ? 'classical' : 'post-quantum'}`,
    heading(form.suite.pattern.name),
    element('dl', '', measure('Size', sizeOf, formatBytes), measure('Time', bestTime, formatTime))
  )
}

/** A long name may wrap after any of its sections. */
function protocolName ({ suite }: RanForm): HTMLElement {
  return element('code', '', ...suite.name.split(/(?<=_)/).flatMap(section => [section, element('wbr', '')]))
}

function sizeOf ({ first }: RanForm): number {
  return first.bytes
}

/** Other work on the machine only ever adds time, so the least is the steadiest figure. */
function bestTime ({ times }: RanForm): number {
  return Math.min(...times)
}
