import { UnexpectedPeerError as Libp2pUnexpectedPeerError } from '@libp2p/interface'
import { PeerError } from '../errors.ts'

/** A peer other than the expected one answered. It extends libp2p's error of the same name. */
export class UnexpectedPeerError extends Libp2pUnexpectedPeerError {
  /** Identifies the kind of failure. */
  readonly code = 'ERR_NOISE_UNEXPECTED_PEER'
}

/** The two ends' signed lists show that someone altered the choice of the security protocol. */
export class DowngradeDetectedError extends PeerError {
  override readonly name = 'DowngradeDetectedError'
  readonly code = 'ERR_SECURITY_PROTOCOL_DOWNGRADE'
}

/** `postQuantumPolicy` refused a connection that isn't post-quantum, or whose peer did not prove a pinned key. */
export class PostQuantumRequiredError extends PeerError {
  override readonly name = 'PostQuantumRequiredError'
  readonly code = 'ERR_POST_QUANTUM_REQUIRED'
}
