import type { PeerId } from '@libp2p/interface';
import { peerIdFromString } from '@libp2p/peer-id';
import { isLoopback, isPrivate } from '@libp2p/utils';
import { type Multiaddr, multiaddr } from '@multiformats/multiaddr';
import { SocietyError } from '../../../errors.js';
import { splitTicket } from '../../../protocol/ticket.js';

export interface Address {
  readonly multiaddr: Multiaddr;
  readonly port: number;
  /** The peer that must answer at this address. If it is unset, any peer may. */
  readonly peer: PeerId | undefined;
  readonly isRelayed: boolean;
}

export type PeerAddress = Address & { readonly peer: PeerId };

/** A host and a TCP port, then optionally the peer there, then optionally the peer that it relays to. */
const SHAPE = /^(ip4|ip6|dns|dns4|dns6) tcp( p2p( p2p-circuit p2p)?)?$/;

function readAddress(text: string): Address | undefined {
  try {
    const parsed = multiaddr(text.trim());
    const parts = parsed.getComponents();
    if (!SHAPE.test(parts.map(({ name }) => name).join(' '))) return undefined;
    const peers = parts.flatMap(({ name, value = '' }) => (name === 'p2p' ? [peerIdFromString(value)] : []));
    return { multiaddr: parsed, port: Number(parts[1]?.value), peer: peers.at(-1), isRelayed: peers.length > 1 };
  } catch {
    // The libraries throw on a malformed address or peer ID.
    return undefined;
  }
}

export function parseAddress(text: string): Address {
  const address = readAddress(text);
  if (address) return address;
  const { address: shown, secret } = splitTicket(text);
  const message =
    secret === undefined
      ? `${JSON.stringify(text)} is not an address. Write it as /ip4/127.0.0.1/tcp/4001, or as a node prints it.`
      : `That is the ticket of the relay ${JSON.stringify(shown)}. Give it with --relay, or in \`relays\`.`;
  throw new SocietyError('invalid_input', message);
}

export function parseDialAddress(text: string): Address {
  const address = parseAddress(text);
  if (address.port !== 0) return address;
  throw new SocietyError('invalid_input', `Cannot dial port 0 in ${text}. Use the address that the other node prints.`);
}

/** For addresses that come from other peers. Those that cannot be dialled, or name no peer, are left out. */
export function usableAddresses(given: readonly (string | Multiaddr)[]): PeerAddress[] {
  return given
    .map((one) => readAddress(String(one)))
    .filter((one): one is PeerAddress => !!one?.peer && one.port !== 0);
}

/** libp2p passes addresses around both with and without the peer at their end. */
export function endingIn(peer: PeerId, address: Multiaddr): Multiaddr {
  return address.getComponents().at(-1)?.name === 'p2p' ? address : address.encapsulate(`/p2p/${peer}`);
}

/** Where an address can be dialled from: 0 for this machine, 1 for its local network, 2 for anywhere. */
export function rangeOf(address: Multiaddr): number {
  if (isLoopback(address) || address.getComponents()[0]?.value === 'localhost') return 0;
  return isPrivate(address) ? 1 : 2;
}

export function furthestFirst(addresses: readonly Multiaddr[]): Multiaddr[] {
  return [...addresses].sort((a, b) => rangeOf(b) - rangeOf(a));
}
