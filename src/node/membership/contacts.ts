/** Decides which members this node dials, so that the loss of any one node does not cut the rest apart. */
import type { Did } from '../../identity/did.js';
import { hashOf } from '../../protocol/codec.js';
import { BOUNDS } from '../../protocol/limits.js';
import { type Context, isTrusted } from '../context.js';
import type { Cancel } from '../ports/index.js';
import type { Members } from './members.js';

export class Contacts {
  readonly #voters = new Set<Did>();
  readonly #dialled = new Map<Did, { addresses: string; cancel: Cancel }>();
  #isClosed = false;

  constructor(
    private readonly node: Pick<Context, 'identity' | 'settings' | 'network'>,
    private readonly members: Pick<Members, 'met'>,
    private readonly isLive: (member: Did) => boolean,
  ) {}

  get count(): number {
    return this.#dialled.size;
  }

  /** Voters speak only over direct connections, and whoever works for them must find the next leader. */
  follow(voters: readonly Did[]): void {
    const strangers = voters.filter((voter) => !this.#voters.has(voter));
    for (const voter of strangers) this.#voters.add(voter);
    if (strangers.length > 0) this.reconsider();
  }

  /** Call when a member has come, gone or moved. */
  reconsider(): void {
    const wanted = this.#isClosed ? new Map<Did, readonly string[]>() : this.#choose();
    for (const [did, { addresses, cancel }] of this.#dialled) {
      if (wanted.get(did)?.join() === addresses) continue;
      cancel();
      this.#dialled.delete(did);
    }
    for (const [did, addresses] of wanted) {
      if (this.#dialled.has(did)) continue;
      this.#dialled.set(did, { addresses: addresses.join(), cancel: this.node.network.keepInTouch(did, addresses) });
    }
  }

  close(): void {
    this.#isClosed = true;
    this.reconsider();
  }

  /** A few who are there, and the few who went last, who may be on the other side of a partition. */
  #choose(): Map<Did, readonly string[]> {
    const known = this.members
      .met()
      .filter(([did, { addresses }]) => addresses.length > 0 && isTrusted(this.node, did));
    const live = known.filter(([did]) => this.isLive(did));
    // Those already dialled keep their places. The rest are in an order of this node's own, so that nobody becomes a hub.
    const rank = new Map(
      live.map(([did]) => [did, this.#dialled.has(did) ? '' : hashOf(this.node.identity.did + did)]),
    );
    const chosen = [
      ...known.filter(([did]) => this.#voters.has(did)).slice(0, BOUNDS.dialledVoters),
      ...live
        .sort(([a], [b]) => (rank.get(a) as string).localeCompare(rank.get(b) as string))
        .slice(0, BOUNDS.dialledMembers),
      ...known.filter(([did]) => !this.isLive(did)).slice(0, BOUNDS.dialledMembers),
    ];
    return new Map(chosen.map(([did, { addresses }]) => [did, addresses]));
  }
}
