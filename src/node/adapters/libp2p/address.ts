import type { PeerId } from '@libp2p/interface';
import { peerIdFromString } from '@libp2p/peer-id';
import { type Multiaddr, multiaddr } from '@multiformats/multiaddr';
import { TCP } from '@multiformats/multiaddr-matcher';
import { messageOf, SocietyError } from '../../../errors.js';

export interface Address {
  readonly multiaddr: Multiaddr;
  readonly port: number;
  /** Who must answer there. Without it, whoever does. */
  readonly peer: PeerId | undefined;
}

export function parseAddress(text: string): Address {
  try {
    const parsed = multiaddr(text.trim());
    const part = (name: string) => parsed.getComponents().find((component) => component.name === name)?.value;
    const peer = part('p2p');
    if (!TCP.exactMatch(parsed)) throw new Error('Not TCP.');
    return { multiaddr: parsed, port: Number(part('tcp')), peer: peer ? peerIdFromString(peer) : undefined };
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

/** libp2p reports every failure to listen in one long text, with a line and a stack for each address. */
export function listenFailure(cause: unknown): SocietyError {
  const failures = [...messageOf(cause).matchAll(/^\s*(\/\S+): .*?\b(E[A-Z_]{4,})\b/gm)];
  const [, address = 'the given addresses', code = messageOf(cause).split('\n')[0]] = failures[0] ?? [];
  if (code === 'EADDRINUSE') {
    const message = `${address} is already in use. Stop what listens there, or choose another port (0 picks a free one).`;
    return new SocietyError('address_in_use', message, { cause });
  }
  const message = `Cannot listen on ${address} (${code}). Use an address of this machine, and a port above 1023.`;
  return new SocietyError('invalid_input', message, { cause });
}
