import type { PeerId } from '@libp2p/interface';
import { peerIdFromString } from '@libp2p/peer-id';
import { isLoopback, isPrivate } from '@libp2p/utils';
import { type Multiaddr, multiaddr } from '@multiformats/multiaddr';
import { SocietyError } from '../../../errors.js';

export interface Address {
  readonly multiaddr: Multiaddr;
  readonly port: number;
  /** Who must answer there. Without it, whoever does. */
  readonly peer: PeerId | undefined;
  readonly isRelayed: boolean;
}

export interface PeerAddress extends Address {
  readonly peer: PeerId;
}

/** A host and a port, then perhaps who is there, then perhaps whom that one relays to. */
const SHAPE = /^(ip4|ip6|dns|dns4|dns6) tcp( p2p( p2p-circuit p2p)?)?$/;

export function parseAddress(text: string): Address {
  try {
    const parsed = multiaddr(text.trim());
    const parts = parsed.getComponents();
    if (!SHAPE.test(parts.map(({ name }) => name).join(' '))) throw new Error('Not TCP, nor relayed over TCP.');
    const peers = parts.flatMap(({ name, value = '' }) => (name === 'p2p' ? [peerIdFromString(value)] : []));
    return { multiaddr: parsed, port: Number(parts[1]?.value), peer: peers.at(-1), isRelayed: peers.length > 1 };
  } catch (cause) {
    const message = `${JSON.stringify(text)} is not an address. Write it as /ip4/127.0.0.1/tcp/4001, or as a node prints it.`;
    throw new SocietyError('invalid_input', message, { cause });
  }
}

export function parseDialAddress(text: string): Address {
  const address = parseAddress(text);
  if (address.port !== 0) return address;
  throw new SocietyError('invalid_input', `Cannot dial port 0 in ${text}. Use the address that the other node prints.`);
}

/** For what peers say, where a bad address is nobody's mistake to report. */
export function usableAddresses(texts: readonly string[]): PeerAddress[] {
  return texts.flatMap((text) => {
    try {
      const { peer, ...address } = parseDialAddress(text);
      return peer ? [{ ...address, peer }] : [];
    } catch {
      return [];
    }
  });
}

/** libp2p passes addresses around both with and without the peer at their end. */
export function endingIn(peer: PeerId, address: Multiaddr): Multiaddr {
  return address.getComponents().at(-1)?.name === 'p2p' ? address : address.encapsulate(`/p2p/${peer}`);
}

/** From how far away an address works: 0 on this machine, 1 on its network, 2 anywhere. */
export function rangeOf(address: Multiaddr): number {
  if (isLoopback(address) || address.getComponents()[0]?.value === 'localhost') return 0;
  return isPrivate(address) ? 1 : 2;
}

export function furthestFirst(addresses: readonly Multiaddr[]): Multiaddr[] {
  return [...addresses].sort((a, b) => rangeOf(b) - rangeOf(a));
}
