import type { Pattern } from './pattern.ts'
import type { Token } from '../tokens.ts'

// "/" separates messages. The name says whose static key is known in advance.
const CLASSICAL: Record<string, string> = {
  // One-way (7.4)
  N: 'e es',
  K: 'e es ss',
  X: 'e es s ss',

  // Fundamental (7.5)
  NN: 'e / e ee',
  NK: 'e es / e ee',
  NX: 'e / e ee s es',
  KN: 'e / e ee se',
  KK: 'e es ss / e ee se',
  KX: 'e / e ee se s es',
  XN: 'e / e ee / s se',
  XK: 'e es / e ee / s se',
  XX: 'e / e ee s es / s se',
  IN: 'e s / e ee se',
  IK: 'e es s ss / e ee se',
  IX: 'e s / e ee se s es',

  // Deferred (7.6, 18.1)
  NK1: 'e / e ee es',
  NX1: 'e / e ee s / es',
  X1N: 'e / e ee / s / se',
  X1K: 'e es / e ee / s / se',
  XK1: 'e / e ee es / s se',
  X1K1: 'e / e ee es / s / se',
  X1X: 'e / e ee s es / s / se',
  XX1: 'e / e ee s / es s se',
  X1X1: 'e / e ee s / es s / se',
  K1N: 'e / e ee / se',
  K1K: 'e es / e ee / se',
  KK1: 'e / e ee se es',
  K1K1: 'e / e ee es / se',
  K1X: 'e / e ee s es / se',
  KX1: 'e / e ee se s / es',
  K1X1: 'e / e ee s / se es',
  I1N: 'e s / e ee / se',
  I1K: 'e es s / e ee / se',
  IK1: 'e s / e ee se es',
  I1K1: 'e s / e ee es / se',
  I1X: 'e s / e ee s es / se',
  IX1: 'e s / e ee se s / es',
  I1X1: 'e s / e ee s / se es'
}

const PQNOISE: Record<string, string> = {
  pqN: 'skem',
  pqNN: 'e / ekem',
  pqNK: 'skem e / ekem',
  pqNX: 'e / ekem s / skem',
  pqKN: 'e / ekem skem',
  pqKK: 'skem e / ekem skem',
  pqKX: 'e / ekem skem s / skem',
  pqXN: 'e / ekem / s / skem',
  pqXK: 'skem e / ekem / s / skem',
  pqXX: 'e / ekem s / skem s / skem',
  pqIN: 'e s / ekem skem',
  pqIK: 'skem e s / ekem skem',
  pqIX: 'e s / ekem skem s / skem'
}

// clatter's family, in which each `e` and `s` is a DH key and a KEM key.
const HYBRID: Record<string, string> = {
  hybridNN: 'e / ekem e ee',
  hybridNK: 'skem e es / ekem e ee',
  hybridNX: 'e / ekem e ee s es / skem',
  hybridKN: 'e / ekem skem e ee se',
  hybridKK: 'skem e es ss / ekem skem e ee se',
  hybridKX: 'e / ekem skem e ee se s es / skem',
  hybridXN: 'e / ekem e ee / s se / skem',
  hybridXK: 'skem e es / ekem e ee / s se / skem',
  hybridXX: 'e / ekem e ee s es / skem s se / skem',
  hybridIN: 'e s / ekem skem e ee se',
  hybridIK: 'skem e es s ss / ekem skem e ee se',
  hybridIX: 'e s / ekem skem e ee se s es / skem'
}

/** Every built-in pattern that has no modifier. */
export function basePatterns (): Pattern[] {
  return Object.entries({ ...CLASSICAL, ...PQNOISE, ...HYBRID }).map(([name, messages]) => {
    // A one-way pattern has no second letter, and its recipient is always known.
    const [initiator, responder = 'K'] = name.replace(/[^A-Z]/g, '')

    return {
      name,
      preMessages: { initiator: initiator === 'K' ? ['s'] : [], responder: responder === 'K' ? ['s'] : [] },
      messages: messages.split(' / ').map(message => message.split(' ') as Token[])
    }
  })
}
