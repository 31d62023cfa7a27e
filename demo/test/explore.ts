import { it } from 'node:test'
import { expect } from 'aegir/chai'
import { listAlgorithms } from 'libp2p-noise-hfs/crypto'
import { listPatterns } from 'libp2p-noise-hfs/noise'
import { modifiersOf, prepareForms } from '../page/compare-forms.ts'
import { explored } from './running-demo.ts'
import type { Choice } from '../page/compare-forms.ts'
import type { Page } from 'playwright-core'

const STANDARD: Choice = { pattern: 'XX', modifier: '', dh: '25519', kem: 'MLKEM768', cipher: 'ChaChaPoly', hash: 'SHA256' }

export function testExplore (page: () => Page): void {
  async function pick (choice: Partial<Choice>): Promise<void> {
    for (const [name, value] of Object.entries({ ...STANDARD, ...choice })) {
      if (await page().inputValue(`#${name}`) !== value) {
        await page().selectOption(`#${name}`, value)
      }
    }

    await explored(page())
  }

  const texts = async (selector: string): Promise<string[]> => page().locator(selector).allTextContents()
  const sizes = async (): Promise<string[]> => texts('.summary dl > :first-child dd')

  /** A line for each arrow, token and threshold, with the token's colour. */
  async function diagram (index: number): Promise<string[]> {
    return page().locator('figure').nth(index).locator('.arrow, .row, .threshold').evaluateAll(items => items.map(item => {
      if (item.matches('.arrow')) {
        return `${item.closest('.from-initiator') == null ? '<-' : '->'} ${item.lastChild?.textContent}`
      }

      const [token, , , length] = item.children

      return item.matches('.row') ? `${token.textContent} ${token.classList[1]} ${length.textContent}`.trim() : String(item.textContent)
    }))
  }

  it('offers every pattern and algorithm', async () => {
    expect((await texts('#pattern option')).flatMap(label => label.split(' · '))).to.have.members(Object.values(listPatterns()).flat())

    for (const [kind, names] of Object.entries(listAlgorithms())) {
      expect(await texts(`#${kind} option`)).to.deep.equal(names)
    }
  })

  // In Node, since drawing and timing each of them would take minutes.
  it('can run every pattern with every modifier that it offers', async () => {
    for (const pattern of listPatterns().classical) {
      for (const modifier of ['', ...modifiersOf(pattern)]) {
        const forms = await prepareForms({ ...STANDARD, pattern, modifier })

        expect(forms.filter(form => 'run' in form), JSON.stringify(forms)).to.not.be.empty()
      }
    }
  })

  it('shows the four forms side by side, with sizes and times', async () => {
    expect(await texts('.summary h3')).to.deep.equal(['Classical XX', 'Post-quantum pqXX', 'Hybrid XXhfs', 'Hybrid auth hybridXX'])
    expect(await sizes()).to.deep.equal(['192 B', '6,928 B', '2,480 B', '8,272 B'])
    expect((await texts('.summary dl > :last-child dd')).join()).to.match(/^(\d+\.\d+ ms,?){4}$/)
    expect(new Set(await page().$$eval('.diagram', items => items.map(item => item.getBoundingClientRect().top))).size).to.equal(1)
  })

  it('draws tokens, bytes, what is encrypted and where post-quantum secrecy begins', async () => {
    expect(await diagram(2)).to.deep.equal([
      '-> 1,216 B', 'e clear 32 B', 'e1 clear 1,184 B',
      '<- 1,200 B', 'e clear 32 B', 'ee mixed', 'ekem1 classical 1,104 B', 'Post-quantum secrecy begins', 's post-quantum 48 B', 'es mixed', 'payload post-quantum 16 B',
      '-> 64 B', 's post-quantum 48 B', 'se mixed', 'payload post-quantum 16 B'
    ])

    expect((await diagram(0)).join()).to.include('s classical 48 B').and.not.match(/post-quantum/i)
  })

  it('draws keys that are known in advance', async () => {
    await pick({ pattern: 'IK' })

    expect(await sizes()).to.deep.equal(['144 B', '5,696 B', '2,448 B', '6,992 B'])
    expect((await diagram(1)).slice(0, 5)).to.deep.equal(['<- s', '-> 3,488 B', 'skem clear 1,088 B', 'Post-quantum secrecy begins', 'e clear 1,184 B'])
  })

  it('runs other algorithms, with a psk', async () => {
    await pick({ pattern: 'NN', modifier: 'psk2', dh: '448', kem: 'MLKEM1024', cipher: 'AESGCM', hash: 'BLAKE2b' })

    expect(await texts('figcaption code')).to.deep.equal([
      'Noise_NNpsk2_448_AESGCM_BLAKE2b', 'Noise_pqNNpsk2_MLKEM1024_AESGCM_BLAKE2b', 'Noise_NNhfs+psk2_448+MLKEM1024_AESGCM_BLAKE2b',
      'Noise_hybridNNpsk2_448+MLKEM1024_AESGCM_BLAKE2b'
    ])
    expect(await diagram(0)).to.deep.equal(['-> 72 B', 'e clear 56 B', 'payload no-secret 16 B', '<- 72 B', 'e clear 56 B', 'ee mixed', 'psk mixed', 'payload classical 16 B'])
  })

  it('does not call a field secret if its key comes from a public e alone', async () => {
    await pick({ pattern: 'IX', modifier: 'psk2' })

    expect(await page().locator('figure').first().locator('.protection').allTextContents()).to.deep.equal([
      'in clear', 'encrypted, no secret', 'encrypted, no secret',
      'in clear', 'mixed in', 'mixed in', 'encrypted', 'mixed in', 'mixed in', 'encrypted'
    ])
  })

  it('runs a fallback', async () => {
    await pick({ pattern: 'IX', modifier: 'fallback' })

    expect((await diagram(0)).filter(line => /^(<-|->)/.test(line))).to.deep.equal(['<- e, s', '-> 96 B'])
    expect(await texts('.missing')).to.have.length(3)
  })

  it('says why a form does not exist', async () => {
    await pick({ pattern: 'K' })
    expect((await texts('.missing')).join()).to.match(/no counterpart of K.*K is one-way.*K is not among them/)

    await pick({ modifier: 'psk4' })
    expect(await texts('.summary .name')).to.deep.equal(['None', 'pqXXpsk4', 'None', 'hybridXXpsk4'])
    expect((await texts('.missing'))[0]).to.include('psk0 to psk3')
  })

  it('runs a new handshake each time', async () => {
    await pick({})
    const before = await texts('.ending code')

    await page().getByRole('button', { name: 'Run again' }).click()
    await explored(page())

    expect(new Set([...before, ...await texts('.ending code')]).size).to.equal(8)
  })
}
