/** A string is always added as text. `undefined` adds nothing. */
export type Child = Node | string | undefined

export function element (tag: keyof HTMLElementTagNameMap, className: string, ...children: Child[]): HTMLElement {
  const node = document.createElement(tag)

  if (className !== '') {
    node.className = className
  }

  node.append(...children.filter(child => child != null))

  return node
}

export function byId <T extends HTMLElement = HTMLElement> (id: string): T {
  return document.getElementById(id) as T
}

/** One entry of a description list. */
export function fact (term: string, ...description: Child[]): HTMLElement {
  return element('div', '', element('dt', '', term), element('dd', '', ...description))
}
