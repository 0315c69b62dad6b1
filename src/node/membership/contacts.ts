/** Decides which members this node dials, so that the loss of any one node does not cut the rest apart. */
import type { Did } from '../../identity/did.js';
import { hashOf } from '../../protocol/codec.js';
import { BOUNDS } from '../../protocol/limits.js';
import type { Ready } from '../shared/ready.js';
import type { Roster } from '../shared/roster.js';
import type { Self } from '../shared/self.js';
import type { Members } from './members.js';

export class Contacts {
  readonly #voters = new Set<Did>();
  #dialled = new Map<Did, readonly string[]>();

  constructor(
    private readonly ready: Ready,
    private readonly self: Self,
    private readonly members: Pick<Members, 'met'>,
    private readonly roster: Roster,
  ) {}

  /** Voters speak only over direct connections, and whoever works for them must find the next leader. */
  follow(voters: readonly Did[]): void {
    const unknown = voters.filter((voter) => !this.#voters.has(voter));
    for (const voter of unknown) this.#voters.add(voter);
    if (unknown.length > 0) this.reconsider();
  }

  /** Call when a member has come, gone or moved. */
  reconsider(): void {
    const wanted = this.#choose();
    for (const did of new Set([...this.#dialled.keys(), ...wanted.keys()]))
      if (wanted.get(did)?.join() !== this.#dialled.get(did)?.join()) this.ready.dials.push([did, wanted.get(did)]);
    this.#dialled = wanted;
  }

  /** A few live members, and the few that left last, since those may be on the other side of a partition. */
  #choose(): Map<Did, readonly string[]> {
    const known = this.members.met().filter(([did, { addresses }]) => addresses.length > 0 && this.self.trusts(did));
    const live = known.filter(([did]) => this.roster.isLive(did));
    // Those already dialled keep their places. The rest are in an order of this node's own, so that nobody becomes a hub.
    const rank = new Map(live.map(([did]) => [did, this.#dialled.has(did) ? '' : hashOf(this.self.did + did)]));
    const chosen = [
      ...known.filter(([did]) => this.#voters.has(did)).slice(0, BOUNDS.dialledVoters),
      ...live
        .sort(([a], [b]) => (rank.get(a) as string).localeCompare(rank.get(b) as string))
        .slice(0, BOUNDS.dialledMembers),
      ...known.filter(([did]) => !this.roster.isLive(did)).slice(0, BOUNDS.dialledMembers),
    ];
    return new Map(chosen.map(([did, { addresses }]) => [did, addresses]));
  }
}
