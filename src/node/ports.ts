/** Everything a node needs from the world. The simulator supplies all of it, and runs the node unchanged. */

import type { Did } from '../identity/did.js';
import type { Disk } from '../state/disk.js';
import type { CitationChecker } from './citation-checker.js';
import type { Planner } from './planner.js';

export type Cancel = () => void;

export interface Clock {
  /** Wall time in epoch milliseconds. It can jump either way. */
  now(): number;
  /** Milliseconds from an arbitrary start. It never goes back, and may stand still while the machine sleeps. */
  monotonic(): number;
  /** Never early, however long the delay. A delay of 0 runs as soon as pending I/O has been handled. */
  after(delayMs: number, task: () => void): Cancel;
}

export interface Entropy {
  bytes(length: number): Uint8Array;
}

export interface NetworkListener {
  /** A connected peer is subscribed to `topic`. Said again whenever that peer reconnects. */
  subscribed(peer: Did, topic: string): void;
  disconnected(peer: Did): void;
  /** `via` is the neighbour that passed it on, who need not be its author. */
  gossip(via: Did, topic: string, frame: Uint8Array): void;
  /** `from` is authenticated by the transport. */
  direct(from: Did, frame: Uint8Array): void;
}

/**
 * Frames of at most `LIMITS.frameBytes`, with no promise of delivery: they may be lost, late, repeated or reordered.
 * Sending never throws and never waits.
 */
export interface Network {
  /** Called once, before anything else. */
  start(listener: NetworkListener): Promise<void>;
  /** Where others can dial this node. */
  addresses(): string[];
  /** Dials now, and again whenever the connection is down. Throws `invalid_input` if it is no address. */
  keepConnected(address: string): void;
  /** Also reports, through `subscribed`, the connected peers that are on the topic already. */
  subscribe(topic: string): void;
  unsubscribe(topic: string): void;
  /** To every other subscriber that a path of subscribers reaches. */
  publish(topic: string, frame: Uint8Array): void;
  /** To one connected peer. */
  send(peer: Did, frame: Uint8Array): void;
  /** Gives frames already sent a moment to leave, then closes every handle. */
  close(): Promise<void>;
}

export interface Ports {
  readonly clock: Clock;
  readonly entropy: Entropy;
  readonly network: Network;
  readonly disk: Disk;
  readonly planner?: Planner;
  readonly citationChecker?: CitationChecker;
}
