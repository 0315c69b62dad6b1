/** Peers that discovery has found, each dialled until it has not been seen for a while. */
import type { PeerInfo } from '@libp2p/interface';
import { LIMITS } from '../../../protocol/limits.js';
import type { Cancel } from '../../ports/index.js';
import { endingIn, furthestFirst, usableAddresses } from './address.js';
import type { Dialler } from './dialler.js';

const FORGET_AFTER_MS = 90_000;
/** Anyone can claim to be any number of peers. A few true ones lead to the rest of a room. */
const MAX_PEERS = 64;

export class Sightings {
  readonly #cancels = new Map<string, Cancel>();

  constructor(private readonly dialler: Dialler) {}

  add({ id, multiaddrs }: PeerInfo): void {
    const key = String(id);
    const cancelEarlier = this.#cancels.get(key);
    if (!cancelEarlier && this.#cancels.size >= MAX_PEERS) return;
    const addresses = usableAddresses(furthestFirst(multiaddrs).map((address) => String(endingIn(id, address))))
      .filter(({ peer }) => peer.equals(id))
      .slice(0, 2 * LIMITS.addresses);
    if (addresses.length === 0) return;
    const stopDialling = this.dialler.keep(addresses, { reason: 'heard' });
    // Only now, so that an address seen both times keeps its backoff.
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
