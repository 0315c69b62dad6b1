/** Keeps this node connected to the voters of unfinished logs, so that the loss of a leader does not cut the rest apart. */
import type { Did } from '../../identity/did.js';
import type { Beat } from '../../protocol/messages.js';
import type { Shelf } from '../../state/store.js';
import { type Context, isTrusted } from '../context.js';

/** Each is redialled for as long as the node runs. */
const MAX_ADDRESSES_DIALLED = 256;

export class Contacts {
  readonly #voters = new Set<Did>();
  readonly #dialled = new Set<string>();

  constructor(
    private readonly node: Pick<Context, 'identity' | 'settings' | 'network'>,
    /** Where each voter last said that it could be dialled. */
    private readonly addresses: Shelf<string[]>,
    private readonly members: () => Iterable<Beat>,
  ) {}

  follow(voters: readonly Did[]): void {
    const strangers = voters.filter(
      (voter) => !this.#voters.has(voter) && voter !== this.node.identity.did && isTrusted(this.node, voter),
    );
    if (strangers.length === 0) return;
    for (const voter of strangers) this.#voters.add(voter);
    for (const beat of this.members()) this.heard(beat);
    for (const voter of strangers) this.#dial(this.addresses.get(voter) ?? []);
  }

  heard({ by, addresses }: Beat): void {
    if (!this.#voters.has(by) || addresses.every((address) => this.#dialled.has(address))) return;
    this.addresses.put(by, addresses);
    this.#dial(addresses);
  }

  #dial(addresses: readonly string[]): void {
    for (const address of addresses) {
      if (this.#dialled.has(address) || this.#dialled.size >= MAX_ADDRESSES_DIALLED) continue;
      this.#dialled.add(address);
      try {
        this.node.network.keepConnected(address);
      } catch {
        // What a peer calls an address may be none, or of a transport that this node lacks.
      }
    }
  }
}
