/** How an address begins. One address has no room for a second. */
const HOST = /\/(ip[46]|dns[46]?|dnsaddr)\/./

/**
 * Makes a pasted address take the place of the one in the field. It only widens
 * the selection, and the browser does the pasting, so that Undo still works.
 */
export function replaceOnPaste (field: HTMLTextAreaElement, holdsPreset: () => boolean): void {
  const selected = (): string => field.value.slice(field.selectionStart, field.selectionEnd)
  const isSecondAddress = (text: string): boolean => HOST.test(text) && HOST.test(field.value) && !HOST.test(selected())

  field.addEventListener('paste', ({ clipboardData }) => {
    const text = clipboardData?.getData('text/plain') ?? ''

    if (isSecondAddress(text) || (text !== '' && holdsPreset() && selected() === '')) {
      field.select()
    }
  })

  // A phone's keyboard types what it offers from the clipboard, with no paste event.
  field.addEventListener('beforeinput', ({ inputType, data }) => {
    if (inputType === 'insertText' && isSecondAddress(data ?? '')) {
      field.select()
    }
  })
}
