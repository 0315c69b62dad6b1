import type { Did } from '../../identity/did.js';
import type { Reach } from '../../views/reach.js';
import type { Cancel } from './clock.js';

export interface NetworkListener {
  /** A connected peer is subscribed to `topic`. Said again whenever that peer reconnects. */
  subscribed(peer: Did, topic: string): void;
  disconnected(peer: Did): void;
  /** `via` is the neighbour that passed it on, who need not be its author. */
  gossip(via: Did, topic: string, frame: Uint8Array): void;
  /** `from` is authenticated by the transport. */
  direct(from: Did, frame: Uint8Array): void;
  /** Something that only the operator can put right. */
  warn?(message: string): void;
}

/**
 * Frames of at most `LIMITS.frameBytes`, with no promise of delivery: they may be lost, late, repeated or reordered.
 * Sending never throws and never waits.
 */
export interface Network {
  /** Called once, before anything else. */
  start(listener: NetworkListener): Promise<void>;
  /** Where others can dial this node, with those first that work from furthest away. */
  addresses(): string[];
  /** Dials now, and again whenever the connection is down. Throws `invalid_input` if it is no address. */
  keepConnected(address: string): Cancel;
  /**
   * Like `keepConnected`, for where a peer says that it is: it ignores what is no address of that peer, and tries less
   * often the longer the peer is away. Cancelling either ends no connection.
   */
  keepInTouch(peer: Did, addresses: readonly string[]): Cancel;
  reach(): Reach;
  /**
   * Also reports, through `subscribed`, the connected peers that are on the topic already. A network with discovery
   * looks for other subscribers, and lets them find this node, revealing no more than the topic does.
   */
  subscribe(topic: string): void;
  unsubscribe(topic: string): void;
  /** To every other subscriber that a path of subscribers reaches. */
  publish(topic: string, frame: Uint8Array): void;
  /** To one connected peer. */
  send(peer: Did, frame: Uint8Array): void;
  /** Gives frames already sent a moment to leave, then closes every handle. */
  close(): Promise<void>;
}
