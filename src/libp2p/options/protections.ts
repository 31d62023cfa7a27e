// An option that keeps peers out is worth nothing if another encrypter, or a transport's own encryption, lets them in.
import { AuthenticationError, refuseIf } from '../../errors.ts'
import type { Attempt } from '../attempt.ts'
import type { Config } from './config.ts'
import type { Connection, ConnectionEncrypter } from '@libp2p/interface'

/** The options that keep peers out. Each holds for the node, whichever of its encrypters was given it. */
export interface Protections {
  prologue: boolean
  binding: boolean
}

/** An entry of the node's list. */
interface NodeEncrypter {
  protocol: string
  listed: ConnectionEncrypter
  own: { config: Config } | undefined
}

const PROLOGUE = 'prologueBytes'
const BINDING = 'transcriptBinding.mode "require"'

/** Adds what an encrypter was given to the node's options. */
export function addProtections (protections: Protections, given: Partial<Config>): void {
  protections.prologue ||= hasPrologue(given)
  protections.binding ||= given.binding?.mode === 'require'
}

/** Throws if one of `encrypters` would admit a peer that another keeps out. */
export function checkProtections (protections: Protections, encrypters: NodeEncrypter[]): void {
  for (const encrypter of encrypters) {
    addProtections(protections, optionsOf(encrypter))
  }

  for (const encrypter of encrypters) {
    const lacksPrologue = protections.prologue && !hasPrologue(optionsOf(encrypter))

    refuseIf(
      lacksPrologue || (protections.binding && !canRequireBinding(encrypter)),
      `${encrypter.protocol} would admit the peers that ${lacksPrologue ? PROLOGUE : BINDING} keeps out: give it that option too, or remove it`
    )
  }
}

/**
 * A native connection has no prologue and no binding. So it passes only if the peer already has an open connection, which has
 * passed those checks. A WebRTC peer has one through its relay.
 */
export function checkNative ({ prologue, binding }: Protections, { peerId }: Attempt, open: Set<Connection>): void {
  if ((prologue || binding) && ![...open].some(({ remotePeer }) => remotePeer.equals(peerId))) {
    throw new AuthenticationError(`${prologue ? PROLOGUE : BINDING} keeps out a peer that has no tunnel`)
  }
}

/** The classical packages keep their `prologueBytes` in a field of the same name as ours. */
function optionsOf ({ own, listed }: NodeEncrypter): Partial<Config> {
  return own?.config ?? listed
}

function hasPrologue ({ prologue }: Partial<Config>): boolean {
  return Boolean(prologue?.length)
}

/** Our encrypters follow the node's "require" unless they were given another mode. A post-quantum one needs no binding. */
function canRequireBinding ({ own }: NodeEncrypter): boolean {
  return own != null && (own.config.postQuantum || (own.config.binding?.mode ?? 'require') === 'require')
}
