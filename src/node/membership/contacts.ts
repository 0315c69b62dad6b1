/** Decides which members this node dials, so that the loss of any one node does not cut the rest apart. */
import type { Did } from '../../identity/did.js';
import { hashOf } from '../../protocol/codec.js';
import { BOUNDS } from '../../protocol/limits.js';
import type { Beat } from '../../protocol/messages.js';
import type { Ready, Timer } from '../shared/ready.js';
import type { Roster } from '../shared/roster.js';
import type { Self } from '../shared/self.js';
import type { Members } from './members.js';

/** By then a newcomer has heard from every member. */
const HEARING_MS = 30_000;

export class Contacts {
  readonly #voters = new Set<Did>();
  #dialled = new Map<Did, readonly string[]>();
  #hasFreePlace = true;
  /** The most neighbours that any member has claimed, until this node has had time to hear the room for itself. */
  #expectedSize: number | undefined = 0;
  readonly #hearing: Timer;

  constructor(
    private readonly ready: Ready,
    private readonly self: Self,
    private readonly members: Pick<Members, 'met'>,
    private readonly roster: Roster,
  ) {
    this.#hearing = ready.timer();
  }

  /** Voters speak only over direct connections, and whoever works for them must find the next leader. */
  follow(voters: readonly Did[]): void {
    const unknown = voters.filter((voter) => !this.#voters.has(voter));
    for (const voter of unknown) this.#voters.add(voter);
    if (unknown.length > 0) this.reconsider();
  }

  /** Call when a member has come or moved. Most arrivals in a large room change nothing, and cost no look at the rest. */
  heard({ by, neighbourCount = 0 }: Beat): void {
    if (this.#expectedSize !== undefined && neighbourCount > Math.max(this.#expectedSize, 2 * BOUNDS.dialledMembers)) {
      this.#expectedSize = neighbourCount;
      this.#hearing.within(HEARING_MS);
    }
    if (this.#dialled.has(by) || this.#voters.has(by) || (this.#hasFreePlace && this.#isEligible(by)))
      this.reconsider();
  }

  tick(): void {
    if (!this.#hearing.fires()) return;
    this.#expectedSize = undefined;
    this.reconsider();
  }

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
    // Those already dialled keep their places.
    const kept = live.filter(([did]) => this.#dialled.has(did));
    const added = (kept.length < BOUNDS.dialledMembers ? live : [])
      .filter(([did]) => !this.#dialled.has(did) && this.#isEligible(did))
      .map((member) => ({ member, rank: this.#rankOf(member[0]) }))
      .sort((a, b) => a.rank - b.rank)
      .map(({ member }) => member);
    this.#hasFreePlace = kept.length + added.length < BOUNDS.dialledMembers;
    const chosen = [
      ...known.filter(([did]) => this.#voters.has(did)).slice(0, BOUNDS.dialledVoters),
      ...[...kept, ...added].slice(0, BOUNDS.dialledMembers),
      ...known.filter(([did]) => !this.roster.isLive(did)).slice(0, BOUNDS.dialledMembers),
    ];
    return new Map(chosen.map(([did, { addresses }]) => [did, addresses]));
  }

  /** From 0 to 1, in an order of this node's own, so that nobody becomes a hub. */
  #rankOf(member: Did): number {
    return Number.parseInt(hashOf(this.self.did + member).slice(0, 8), 16) / 2 ** 32;
  }

  /** Newcomers all hear the same members first. So in a large room each waits for some that rank well for it. */
  #isEligible(member: Did): boolean {
    return !this.#expectedSize || this.#rankOf(member) < (2 * BOUNDS.dialledMembers) / this.#expectedSize;
  }
}
