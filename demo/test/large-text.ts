import { it } from 'node:test'
import { expect } from 'aegir/chai'
import { explored, outcome } from './running-demo.ts'
import type { Page } from 'playwright-core'

export function testLargeText (page: () => Page): void {
  it('keeps every label whole beside each outcome', async () => {
    await page().reload()
    await page().waitForSelector('#invitation')

    for (const peer of ['hybrid', 'classical', 'relay']) {
      await page().check(`[value=${peer}]`)
      await page().click('#connect-form button')
      await outcome(page())
      await expectLargeTextToFit(page())
    }

    await page().fill('#address', 'ws://127.0.0.1:4001')
    await page().click('#connect-form button')
    await expectLargeTextToFit(page())
  })

  it('keeps every label whole with the longest names, and with forms that don\'t exist', async () => {
    for (const choice of [{ pattern: 'KK', modifier: 'psk2', kem: 'MLKEM1024', hash: 'BLAKE2b' }, { pattern: 'IX', modifier: 'fallback' }]) {
      for (const [name, value] of Object.entries(choice)) {
        await page().selectOption(`#${name}`, value)
      }

      await explored(page())
      await expectLargeTextToFit(page())
    }
  })
}

/** Doubles the text as the browser's own setting does, and checks the page as it stands at the widths of phones. The usual size must fit too. */
export async function expectLargeTextToFit (page: Page): Promise<void> {
  const viewport = page.viewportSize() as { width: number, height: number }
  const session = await page.context().newCDPSession(page)

  try {
    for (const [width, scale] of [[320, 2], [390, 2], [320, 1]]) {
      await session.send('Page.setFontSizes', { fontSizes: { standard: 16 * scale } })
      await page.setViewportSize({ width, height: 700 })
      await page.evaluate(async () => new Promise(resolve => requestAnimationFrame(() => requestAnimationFrame(resolve))))

      expect(await page.evaluate(layoutFaults, scale), `at ${width} px and ${100 * scale}%`).to.deep.equal([])
    }
  } finally {
    await session.send('Page.setFontSizes', { fontSizes: { standard: 16 } })
    await page.setViewportSize(viewport)
  }
}

/** Runs in the page. */
function layoutFaults (scale: number): string[] {
  const faults: string[] = []
  const items = [...document.querySelectorAll('html, body, body *:not(.unseen, option, optgroup)')].filter(item => item.checkVisibility())
  const pen = document.createElement('canvas').getContext('2d') as CanvasRenderingContext2D
  const report = (fault: string, item: Element): unknown => faults.push(`${fault}: ${item.outerHTML.slice(0, 80)}`)

  for (const item of items) {
    const { font, fontSize, paddingLeft, paddingRight } = getComputedStyle(item)
    const words = [...item.childNodes].filter(node => node instanceof Text).flatMap(node => [...node.data.matchAll(/[^\s-]+/g)].map(({ 0: word, index }) => {
      const range = new Range()

      range.setStart(node, index)
      range.setEnd(node, index + word.length)

      return { word, lines: new Set([...range.getClientRects()].map(({ top }) => top)).size }
    }))

    // An arrow's head sticks out on purpose, and the log scrolls.
    if (item.clientWidth > 0 && item.scrollWidth > item.clientWidth + 1 && !item.matches('.arrow')) { report('too wide', item) }
    if (item.scrollHeight > item.clientHeight + 1 && getComputedStyle(item).overflowY !== 'visible' && !item.matches('html, [role=log]')) { report('too tall', item) }
    if (scale === 2 && words.length > 0 && parseFloat(fontSize) < 21) { report('not enlarged', item) }
    if (words.some(({ word, lines }) => lines > 1 && /^[a-z]{1,12}\W?$/i.test(word))) { report('a word is split', item) }

    if (item instanceof HTMLSelectElement) {
      pen.font = font

      if ([...item.options].some(({ label }) => pen.measureText(label).width > item.clientWidth - parseFloat(paddingLeft) - parseFloat(paddingRight))) { report('cut off', item) }
    }

    // The label on a wire is no element, so it has no rectangle to compare.
    if (item.matches('.wire')) {
      const { width, height } = getComputedStyle(item, '::after')

      if (parseFloat(width) > item.getBoundingClientRect().width + 1 || (item.clientHeight > 0 && parseFloat(height) > item.clientHeight)) { report('covers a stop', item) }
    }

    const boxes = [...item.children].filter(child => items.includes(child) && getComputedStyle(child).display !== 'inline').map(child => child.getBoundingClientRect())
    const overlap = (a: DOMRect, b: DOMRect): boolean => Math.min(a.right, b.right) - Math.max(a.left, b.left) > 1 && Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 1

    if (boxes.some((a, index) => boxes.slice(index + 1).some(b => overlap(a, b)))) { report('parts overlap', item) }
  }

  return faults
}
