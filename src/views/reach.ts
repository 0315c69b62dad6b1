import type { Did } from '../identity/did.js';
import type { TicketFault } from '../protocol/ticket.js';

export type DialFault =
  | 'refused'
  | 'timeout'
  | 'no_route'
  | 'unknown_host'
  | 'not_a_node'
  | 'wrong_peer'
  | 'relay_unreachable'
  | 'no_reservation'
  | TicketFault
  | 'other';

/** How the last try at an address ended. `detail` is the transport's own account. */
export interface DialFailure {
  readonly address: string;
  readonly peer?: Did;
  readonly fault: DialFault;
  readonly detail: string;
}

/** What the network has and has not managed, for explaining it to people. */
export interface Reach {
  readonly connections: readonly { peer: Did; address: string; isRelayed: boolean; topics: readonly string[] }[];
  /** Only of addresses that are still wanted, and whose peer is not connected by any other. */
  readonly failures: readonly DialFailure[];
  readonly relays: readonly { address: string; isReserved: boolean }[];
  /** The ways in which it looks for a topic's subscribers. */
  readonly discovery: readonly ('lan' | 'dht')[];
}
