/** Finds and dials peers that the user has not named. */
import { type PeerInfo, start, stop } from '@libp2p/interface';
import { LIMITS } from '../../../protocol/limits.js';
import type { Cancel, DialFailure, Reach } from '../../ports/index.js';
import { endingIn, furthestFirst, usableAddresses } from './address.js';
import type { Dialler } from './dialler.js';
import type { Host } from './host.js';

const FORGET_AFTER_MS = 90_000;
/** Anyone can announce any number of peers. A few real members are enough to learn of the rest of a room. */
const MAX_PEERS = 64;

export interface Discovery {
  readonly kind: Reach['discovery'][number];
  start(): unknown;
  join?(topic: string): void;
  leave?(topic: string): void;
  failures(): DialFailure[];
  stop(): unknown;
}

/** Dials each discovered peer until `FORGET_AFTER_MS` have passed since it was last discovered. */
export class DiscoveredPeers {
  readonly #cancels = new Map<string, Cancel>();

  constructor(private readonly dialler: Dialler) {}

  add({ id, multiaddrs }: PeerInfo): void {
    const key = String(id);
    const cancelEarlier = this.#cancels.get(key);
    if (!cancelEarlier && this.#cancels.size >= MAX_PEERS) return;
    const addresses = usableAddresses(furthestFirst(multiaddrs).map((address) => endingIn(id, address)))
      .filter(({ peer }) => peer.equals(id))
      .slice(0, 2 * LIMITS.addresses);
    if (addresses.length === 0) return;
    const stopDialling = this.dialler.keep(addresses, 'learned');
    // Cancel the earlier request second, so that an address in both keeps its backoff.
    cancelEarlier?.();
    const cancel = () => {
      clearTimeout(expiry);
      stopDialling();
      this.#cancels.delete(key);
    };
    const expiry = setTimeout(cancel, FORGET_AFTER_MS);
    this.#cancels.set(key, cancel);
  }

  clear(): void {
    for (const cancel of this.#cancels.values()) cancel();
  }
}

/** mDNS. A node answers under a random name with its peer ID and private addresses, and says nothing of its rooms. */
export async function lanDiscovery(host: Host, dialler: Dialler): Promise<Discovery> {
  const { mdns } = await import('@libp2p/mdns');
  const peers = new DiscoveredPeers(dialler);
  // As one of the host's services it would start before the host listens, and what it finds would be stored for hours.
  const service = mdns({ serviceTag: '_society._udp.local', interval: 10_000 })(host.services.parts);
  service.addEventListener('peer', ({ detail }) => peers.add(detail));
  return {
    kind: 'lan',
    start: () => start(service),
    failures: () => [],
    stop: () => stop(service).then(() => peers.clear()),
  };
}
