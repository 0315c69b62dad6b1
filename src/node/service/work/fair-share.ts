/**
 * Keeps one leader from holding all of an agent's slots for ever. A leader refills a slot in the commit that takes its
 * result, before any other can hear that it is free. So now and then a slot is kept for a leader that has none.
 */
import type { Context } from '../../context.js';
import type { Cancel } from '../../ports/index.js';
import type { Room } from '../../room-loop.js';
import { openSteps, type Place, unfinishedIn } from './open-steps.js';

/** Each change of leader costs a grant that is handed back, so quick steps change in batches. */
const LOOK_EVERY_MS = 1_000;
/** For a beat to reach the leader, and its grant to come back by way of its deputies, on the slowest of links. */
const KEEP_MS = 8_000;
const PAUSE_AFTER_WASTE_MS = 60_000;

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
    if (leader !== undefined) this.#keep(leader, clock.monotonic() + KEEP_MS);
  }

  /** It is announced again at each look, since a beat can cross a grant that is being handed back. */
  #keep(leader: string, until: number): void {
    const { clock } = this.node;
    const cancel = clock.after(LOOK_EVERY_MS, () => {
      const isWaiting = this.#starved(new Set()).has(leader);
      if (isWaiting && clock.monotonic() < until) return this.#keep(leader, until);
      if (isWaiting) this.#nextLookAt = clock.monotonic() + PAUSE_AFTER_WASTE_MS;
      this.#kept = undefined;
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
      if (this.#hasStepFor(place)) starved.add(leader);
    }
    return starved;
  }

  /** A step that is being handed back still looks taken, and on a slow link does so most of the time. */
  #hasStepFor(place: Place): boolean {
    const isHandingBack = place.room.outbox.answering('release').some(([chain]) => chain === place.doc.id);
    return isHandingBack || !openSteps(this.node, place, this.node.clock.now()).next().done;
  }
}
