import { byId, element } from './dom.ts'

const MAX_SHOWN = 100

/** Hands each message that the user writes to `send`. One that can't be sent stays in the field. */
export function onSend (send: (text: string) => Promise<void>): void {
  const field = byId<HTMLInputElement>('chat-message')

  byId('chat-form').addEventListener('submit', event => {
    const text = field.value

    event.preventDefault()

    if (text.trim() !== '') {
      field.value = ''
      send(text).then(() => { logMessage('This tab', text) }, () => { field.value ||= text })
    }
  })
}

export function logMessage (sender: 'This tab' | 'Other tab', text: string): void {
  const log = byId('messages')

  log.append(element('p', sender === 'This tab' ? 'sent' : 'received', element('small', '', sender), ' ', element('bdi', 'echo', text)))

  if (log.childElementCount > MAX_SHOWN) {
    log.firstElementChild?.remove()
  }

  log.scrollTop = log.scrollHeight
}
