/** Keeps the addresses that the node wants to be connected to, with one `Redialler` for each peer. */
import type { Connection, PeerId } from '@libp2p/interface';
import type { Cancel, DialFailure } from '../../ports/index.js';
import type { Address } from './address.js';
import type { Host } from './host.js';
import { type DialReason, Redialler } from './redial.js';

export class Dialler {
  /** By peer ID, or by address where that names no peer. */
  readonly #rediallers = new Map<string, Redialler>();
  #hasStopped = false;

  constructor(private readonly host: Host) {
    const changed = ({ detail }: CustomEvent<Connection>) => {
      for (const one of this.#rediallers.values()) if (one.peer?.equals(detail.remotePeer)) one.connectionsChanged();
    };
    host.addEventListener('connection:open', changed);
    host.addEventListener('connection:close', changed);
  }

  /** `onFailure` is called after each failed dial while the peer is not connected. */
  keep(addresses: readonly Address[], reason: DialReason, onFailure?: (address: Address) => void): Cancel {
    const cancels = addresses
      .filter(({ peer }) => !this.#hasStopped && !peer?.equals(this.host.peerId))
      .map((address) => {
        const key = String(address.peer ?? address.multiaddr);
        const redialler = this.#rediallers.get(key) ?? new Redialler(this.host, address.peer);
        this.#rediallers.set(key, redialler);
        const cancel = redialler.add(address, { reason, onFailure: () => onFailure?.(address) });
        return () => {
          cancel();
          if (redialler.isIdle && this.#rediallers.get(key) === redialler) this.#rediallers.delete(key);
        };
      });
    return () => {
      for (const cancel of cancels.splice(0)) cancel();
    };
  }

  /** The peer has opened its stream, so its link to this node works. */
  answered(peer: PeerId): void {
    for (const one of this.#rediallers.values()) if (one.peer?.equals(peer)) one.answered();
  }

  failures(isServer: (peer: PeerId) => boolean): DialFailure[] {
    return [...this.#rediallers.values()].flatMap((redialler) => redialler.failures(isServer));
  }

  stop(): void {
    this.#hasStopped = true;
    for (const redialler of this.#rediallers.values()) redialler.stop();
    this.#rediallers.clear();
  }
}
