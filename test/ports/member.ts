import { randomBytes } from 'node:crypto';
import { onTestFinished, vi } from 'vitest';
import type { Did } from '../../src/identity/did.js';
import { Identity, SEED_BYTES } from '../../src/identity/identity.js';
import { createLibp2pNetwork } from '../../src/node/adapters/libp2p/network.js';
import { type NetworkOptions, planNetwork } from '../../src/node/adapters/libp2p/plan.js';
import type { DialFailure, Network, NetworkListener } from '../../src/node/ports/index.js';

export const TOPIC = 'room';
export const ANY_PORT = '/ip4/127.0.0.1/tcp/0';

interface Heard {
  from: Did;
  frame: Buffer;
}

/** A network, and everything that it has reported. */
export class Member implements NetworkListener {
  readonly subscriptions: [Did, string][] = [];
  readonly disconnects: Did[] = [];
  readonly gossiped: Heard[] = [];
  readonly received: Heard[] = [];
  onSubscribed: ((peer: Did) => void) | undefined;
  /** Kept from the start, so that it outlives the network. */
  address = '';

  constructor(
    readonly identity: Identity,
    readonly network: Network,
  ) {}

  get did(): Did {
    return this.identity.did;
  }

  async start(topic = TOPIC): Promise<this> {
    await this.network.start(this);
    this.address = this.network.addresses()[0] ?? '';
    this.network.subscribe(topic);
    return this;
  }

  timesMet(other: { did: Did }, topic = TOPIC): number {
    return this.subscriptions.filter((said) => said[0] === other.did && said[1] === topic).length;
  }

  subscribed(peer: Did, topic: string): void {
    this.subscriptions.push([peer, topic]);
    this.onSubscribed?.(peer);
  }

  disconnected(peer: Did): void {
    this.disconnects.push(peer);
  }

  gossip(via: Did, _topic: string, frame: Uint8Array): void {
    this.gossiped.push({ from: via, frame: Buffer.from(frame) });
  }

  direct(from: Did, frame: Uint8Array): void {
    this.received.push({ from, frame: Buffer.from(frame) });
  }
}

export const textsOf = (heard: Heard[]): string[] => heard.map(({ frame }) => frame.toString());
export const newIdentity = (): Identity => new Identity(randomBytes(SEED_BYTES));
export const withoutPeerId = (address: string): string => address.replace(/\/p2p\/.*/, '');

/** Nothing here can start mDNS or the DHT, which run only in the namespaces of `test/network`. */
interface MemberOptions extends Pick<NetworkOptions, 'announce' | 'relays' | 'portFile'> {
  identity?: Identity;
  listen?: string | string[];
  topic?: string;
}

export async function startLibp2p(options: MemberOptions = {}): Promise<Member> {
  const { identity = newIdentity(), listen = ANY_PORT, topic = TOPIC, ...rest } = options;
  const network = await createLibp2pNetwork(identity, planNetwork({ listen: [listen].flat(), ...rest }));
  onTestFinished(() => network.close());
  return new Member(identity, network).start(topic);
}

export function eventually(condition: () => unknown): Promise<unknown> {
  return vi.waitUntil(condition, { timeout: 20_000, interval: 5 });
}

export async function expectBothWays(a: Member, b: Member): Promise<void> {
  // Repeated, because a link that is being replaced may lose frames.
  await eventually(() => {
    for (const [from, to] of [
      [a, b],
      [b, a],
    ] as const) {
      from.network.publish(TOPIC, Buffer.from('probe'));
      from.network.send(to.did, Buffer.from('probe'));
    }
    return [a.gossiped, a.received, b.gossiped, b.received].every((heard) => textsOf(heard).includes('probe'));
  });
}

export function failureOf({ network }: Member, address: string): Promise<DialFailure> {
  const find = () => network.reach().failures.find((failure) => failure.address === address);
  return vi.waitUntil(find, { timeout: 20_000, interval: 5 });
}
