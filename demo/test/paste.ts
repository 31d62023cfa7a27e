import { it } from 'node:test'
import { expect } from 'aegir/chai'
import type { RunningDemo } from './running-demo.ts'
import type { Page } from 'playwright-core'

const OTHER = '/ip4/127.0.0.1/tcp/4001/ws'

export function testPaste (context: () => { demo: RunningDemo, page: Page }): void {
  const value = async (): Promise<string> => context().page.inputValue('#address')

  /** Puts `text` on the browser's clipboard, and `address` in the field. */
  async function prepare (text: string, address = context().demo.hybrid): Promise<void> {
    const { page } = context()

    await page.fill('#address', text)
    await page.keyboard.press('ControlOrMeta+A')
    await page.keyboard.press('ControlOrMeta+C')
    await page.fill('#address', address)
    await page.locator('#address').blur()
  }

  async function pasteAt (start: number, end = start): Promise<string> {
    const field = context().page.locator('#address')

    await field.evaluate((item: HTMLTextAreaElement, [start, end]) => { item.setSelectionRange(start, end) }, [start, end])
    await field.press('ControlOrMeta+V')

    return value()
  }

  it('replaces the preset address after a click, a tap or Tab, and can be undone', async () => {
    const { demo, page } = context()

    for (const enter of [async () => page.click('#address'), async () => page.tap('#address'), async () => page.press('[value=hybrid]', 'Tab')]) {
      await prepare(demo.classical)
      await enter()
      await page.keyboard.press('ControlOrMeta+V')

      expect(await value()).to.equal(demo.classical)
      expect(await page.isChecked('[value=classical]')).to.equal(true)
    }

    await page.keyboard.press('ControlOrMeta+Z')
    expect(await value()).to.equal(demo.hybrid)
  })

  it('replaces it with text that is no address, so that the error is about that text', async () => {
    await prepare('ws://127.0.0.1:4001')
    expect(await pasteAt(20)).to.equal('ws://127.0.0.1:4001')
  })

  it('replaces it when a long press has selected a word, or a phone\'s keyboard types the clipboard', async () => {
    const { page } = context()

    await prepare(OTHER)
    expect(await pasteAt(1, 4)).to.equal(OTHER)

    await prepare(OTHER)
    await page.tap('#address')
    await page.keyboard.insertText(OTHER)
    expect(await value()).to.equal(OTHER)
  })

  it('replaces an address that was pasted before', async () => {
    await prepare(context().demo.classical, OTHER)
    expect(await pasteAt(10)).to.equal(context().demo.classical)
  })

  it('pastes a part of an address where it is put', async () => {
    const { hybrid } = context().demo
    const id = hybrid.slice(hybrid.indexOf('/p2p/'))

    await prepare('4001')
    expect(await pasteAt(hybrid.indexOf('/tcp/') + 5, hybrid.indexOf('/ws'))).to.equal(OTHER + id)

    await prepare(OTHER)
    expect(await pasteAt(0, hybrid.indexOf(id))).to.equal(OTHER + id)

    await prepare(id, OTHER)
    expect(await pasteAt(OTHER.length)).to.equal(OTHER + id)

    await prepare(OTHER, id)
    expect(await pasteAt(0)).to.equal(OTHER + id)
  })

  it('types where a click or a tap put the caret', async () => {
    const { demo, page } = context()

    for (const action of ['click', 'tap'] as const) {
      await prepare(OTHER)
      await page[action]('#address', { position: { x: 100, y: 16 } })
      await page.keyboard.type('##')
      await page.keyboard.press('Backspace')

      expect(await value()).to.match(/^[^#]+#[^#]+$/)
      expect((await value()).replace('#', '')).to.equal(demo.hybrid)
    }
  })
}
