import { it } from 'node:test'
import { expect } from 'aegir/chai'
import { explored, outcome } from './running-demo.ts'
import type { Page } from 'playwright-core'

const PEERS = ['hybrid', 'classical', 'relay']

export function testAccess (page: () => Page): void {
  async function connect (peer: string): Promise<void> {
    await page().check(`[value=${peer}]`)
    await page().click('#connect-form button')
    await outcome(page())
  }

  it('works by keyboard alone, with the focus in view', async () => {
    const { keyboard } = page()

    async function tabTo (role: Parameters<Page['getByRole']>[0], name: string): Promise<void> {
      await keyboard.press('Tab')

      expect(await page().getByRole(role, { name }).evaluate(item => [item.matches(':focus'), getComputedStyle(item).outlineStyle]), name).to.deep.equal([true, 'solid'])
    }

    await page().reload()
    await explored(page())
    await tabTo('link', 'Connect')
    await tabTo('link', 'Two tabs')
    await tabTo('link', 'Explore')
    await tabTo('radio', 'Hybrid listener')
    await keyboard.press('ArrowDown')
    await tabTo('textbox', 'Multiaddr')
    await keyboard.press('Enter')
    expect(await outcome(page())).to.include({ Protocol: '/noise' })

    await tabTo('textbox', 'Message to echo')
    await keyboard.type('typed')
    await tabTo('button', 'Connect')
    await keyboard.press('Space')
    expect(await outcome(page())).to.include({ Echo: 'typed' })

    await page().waitForSelector('#invitation')
    await tabTo('link', 'Open a second tab')
    await tabTo('log', 'Messages')
    await tabTo('combobox', 'Pattern')
    await keyboard.press('ArrowDown')

    for (const name of ['Modifier', 'DH', 'KEM', 'Cipher', 'Hash']) {
      await tabTo('combobox', name)
    }

    await tabTo('button', 'Run again')
    await explored(page())
    expect(await page().locator('.summary .name').allTextContents()).to.deep.equal(['IN', 'pqIN', 'INhfs', 'hybridIN'])
  })

  for (const [colorScheme, isDark] of [['light', false], ['dark', true]] as const) {
    it(`has text of WCAG AA contrast in the ${colorScheme} scheme`, async () => {
      await page().emulateMedia({ colorScheme })

      for (const peer of PEERS) {
        await connect(peer)
        const texts = await page().evaluate(textColours)

        expect(texts.length).to.be.above(100)
        expect(texts.filter(({ colour, background }) => contrast(colour, background) < 4.5)).to.deep.equal([])
        expect(luminance(texts[0].background) < 0.5).to.equal(isDark)
      }
    })
  }

  it('brings the verdict and the echo onto a phone\'s screen', async () => {
    for (const height of [664, 844]) {
      await page().setViewportSize({ width: 390, height })

      for (const peer of ['hybrid', 'classical']) {
        await connect(peer)

        for (const selector of ['#verdict', '#facts .echo']) {
          const { top, bottom } = await page().$eval(selector, item => item.getBoundingClientRect().toJSON())

          expect([top >= 0, bottom <= height], `${selector} at ${top} to ${bottom} of ${height}`).to.deep.equal([true, true])
        }
      }
    }
  })

  it('fits a phone, with the four summaries two by two', async () => {
    await page().setViewportSize({ width: 320, height: 640 })
    await page().fill('#message', 'long'.repeat(100))
    await page().selectOption('#pattern', 'KK')
    await page().selectOption('#modifier', 'psk2')
    await explored(page())

    for (const peer of PEERS) {
      await connect(peer)
      const { y } = await page().locator('#verdict h3').boundingBox() ?? {}

      expect(y, 'the verdict is on the screen').to.be.within(0, 620)
      expect(await page().evaluate(overflowing)).to.deep.equal([])
    }

    expect(new Set(await page().$$eval('.summary', items => items.map(item => item.getBoundingClientRect().top))).size).to.equal(2)
  })
}

/** Runs in the page. */
function overflowing (): string[] {
  return [...document.querySelectorAll('html, body, body *:not(input, select, .unseen, .wire, .arrow)')]
    .filter(item => item.clientWidth > 0 && item.scrollWidth > item.clientWidth + 1)
    .map(item => item.outerHTML.slice(0, 100))
}

/** Runs in the page. */
function textColours (): Array<{ text: string, colour: string, background: string }> {
  function backgroundOf (item: Element): string {
    const { backgroundColor } = getComputedStyle(item)

    return backgroundColor === 'rgba(0, 0, 0, 0)' ? backgroundOf(item.parentElement as Element) : backgroundColor
  }

  return [...document.body.querySelectorAll('*')]
    .filter(item => item.checkVisibility() && [...item.childNodes].some(node => node instanceof Text && node.data.trim() !== ''))
    .map(item => ({ text: String(item.textContent), colour: getComputedStyle(item).color, background: backgroundOf(item) }))
}

function contrast (...colours: string[]): number {
  const levels = colours.map(colour => luminance(colour) + 0.05)

  return Math.max(...levels) / Math.min(...levels)
}

/** WCAG 2's relative luminance of an `rgb()` colour. */
function luminance (colour: string): number {
  const [red, green, blue] = (colour.match(/\d+/g) as string[])
    .map(channel => Number(channel) / 255)
    .map(channel => channel <= 0.04045 ? channel / 12.92 : ((channel + 0.055) / 1.055) ** 2.4)

  return 0.2126 * red + 0.7152 * green + 0.0722 * blue
}
