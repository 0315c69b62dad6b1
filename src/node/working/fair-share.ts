/**
 * Keeps one leader from holding all of an agent's slots for ever. A leader refills a slot in the commit that takes its
 * result, before any other can hear that it is free. So now and then a slot is kept for a leader that has none.
 */
import type { Context } from '../context.js';
import type { Cancel } from '../ports.js';
import type { Room } from '../room/room.js';
import { openSteps, type Place, unfinishedIn } from './open-steps.js';

/** Each change of leader costs a grant that is handed back, so quick steps change in batches. */
const LOOK_EVERY_MS = 1_000;
/** For a beat to reach the leader, and its grant to come back. */
const KEEP_MS = 1_000;
const PAUSE_AFTER_WASTE_MS = 10_000;

/** A leader counts slots in each of its rooms apart. */
const leaderAt = ({ room, doc }: Place): string => `${room.id} ${room.ledger.leaderOf(doc.log)}`;

export class FairShare {
  #kept: { leader: string; cancel: Cancel } | undefined;
  #nextLookAt = Number.NEGATIVE_INFINITY;
  /** Leaders that wait for a slot, longest first. */
  #line: string[] = [];

  constructor(
    private readonly node: Context,
    private readonly rooms: () => readonly Room[],
    /** Tells the leaders how many slots are free. */
    private readonly announce: () => void,
  ) {}

  /** Whether a grant from this place may have one of the free slots. */
  admits(place: Place, free: number): boolean {
    if (this.#kept?.leader === leaderAt(place)) {
      this.#kept.cancel();
      this.#kept = undefined;
    }
    return free > (this.#kept ? 1 : 0);
  }

  /** Call when every slot is in use and one is about to come free. */
  consider(running: () => readonly Place[]): void {
    const { clock } = this.node;
    if (this.#kept || clock.monotonic() < this.#nextLookAt) return;
    this.#nextLookAt = clock.monotonic() + LOOK_EVERY_MS;

    const starved = this.#starved(new Set(running().map(leaderAt)));
    this.#line = [...new Set([...this.#line, ...starved])].filter((leader) => starved.has(leader));
    const leader = this.#line.shift();
    if (leader === undefined) return;
    const cancel = clock.after(KEEP_MS, () => {
      this.#kept = undefined;
      this.#nextLookAt = clock.monotonic() + PAUSE_AFTER_WASTE_MS;
      this.announce();
    });
    this.#kept = { leader, cancel };
    this.announce();
  }

  #starved(served: ReadonlySet<string>): Set<string> {
    const starved = new Set<string>();
    for (const place of unfinishedIn(this.rooms())) {
      const leader = leaderAt(place);
      if (served.has(leader) || starved.has(leader) || !place.doc.state.claims.has(this.node.identity.did)) continue;
      if (!openSteps(this.node, place, this.node.clock.now()).next().done) starved.add(leader);
    }
    return starved;
  }
}
