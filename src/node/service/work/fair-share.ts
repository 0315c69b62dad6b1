/**
 * Keeps one leader from holding all of an agent's slots for ever. A leader refills a slot in the commit that takes its
 * result, before any other can hear that it is free. So now and then a slot is reserved for a leader that has none.
 */
import type { Did } from '../../../identity/did.js';
import { isWithin } from '../../../rules/chain/at-rest.js';
import type { Room } from '../../room.js';
import type { Host } from '../../room-loop.js';
import type { Slots } from '../../worker/slots.js';
import { openSteps, type Place, placesFor, type Wanted } from './open-steps.js';

/** Each change of leader costs a grant that is handed back, so quick steps change leader only this often. */
const LOOK_EVERY_MS = 1_000;
/** For a beat to reach the leader, and its grant to come back by way of its deputies, on the slowest of links. */
const RESERVE_MS = 8_000;
const PAUSE_AFTER_WASTE_MS = 60_000;

type Reservation = NonNullable<Slots['reservation']>;

const keyOf = ({ room, leader }: Reservation): string => `${room} ${leader}`;
const leaderOf = ({ ledger }: Pick<Room, 'ledger'>, { log }: Place['doc']): Reservation => ({
  room: ledger.room,
  leader: ledger.leaderOf(log) as Did,
});

export class FairShare {
  #nextLookAt = Number.NEGATIVE_INFINITY;
  /** Leaders that wait for a slot, longest first. */
  #line: string[] = [];

  constructor(
    private readonly host: Pick<Host, 'self' | 'clock' | 'slots'>,
    private readonly rooms: { readonly all: readonly Room[] },
    /** Tells the leaders how many slots are free. */
    private readonly announce: () => void,
  ) {}

  /** Call when every slot is in use and one is about to come free. */
  consider(): void {
    const { clock, slots } = this.host;
    if (slots.reservation || clock.monotonic() < this.#nextLookAt) return;
    this.#nextLookAt = clock.monotonic() + LOOK_EVERY_MS;

    const running = [...slots.pools].flatMap(({ running }) => [...running]);
    const starved = this.#starved(new Set(running.map((attempt) => keyOf(leaderOf(attempt, attempt.doc)))));
    this.#line = [...new Set([...this.#line, ...starved.keys()])].filter((key) => starved.has(key));
    slots.reservation = starved.get(this.#line.shift() ?? '');
    if (slots.reservation) this.#keep(slots.reservation, clock.monotonic() + RESERVE_MS);
  }

  /** The free slot is announced again at each check, since the leader may get a beat before an earlier hand-back. */
  #keep(reservation: Reservation, until: number): void {
    const { clock, slots } = this.host;
    this.announce();
    clock.after(LOOK_EVERY_MS, () => {
      if (slots.reservation !== reservation) return;
      const isWaiting = this.#starved(new Set()).has(keyOf(reservation));
      if (isWaiting && clock.monotonic() < until) return this.#keep(reservation, until);
      if (isWaiting) this.#nextLookAt = clock.monotonic() + PAUSE_AFTER_WASTE_MS;
      slots.reservation = undefined;
      this.announce();
    });
  }

  #starved(served: ReadonlySet<string>): Map<string, Reservation> {
    const starved = new Map<string, Reservation>();
    const { self, clock, slots } = this.host;
    const wanted: Wanted = {
      capabilities: slots.capabilitiesWith(self.settings.capabilities),
      leader: ({ id: room }, leader) => !served.has(keyOf({ room, leader })) && !starved.has(keyOf({ room, leader })),
      offer: ({ backoff }) => !isWithin(backoff, clock.now()),
    };
    for (const place of placesFor(self, this.rooms.all, wanted)) {
      const leader = leaderOf(place.room, place.doc);
      const key = keyOf(leader);
      if (served.has(key) || starved.has(key)) continue;
      if (this.#hasStepFor(place)) starved.set(key, leader);
    }
    return starved;
  }

  /** A step that is being handed back still looks taken, and on a slow link does so most of the time. */
  #hasStepFor(place: Place): boolean {
    const isHandingBack = place.room.outbox.answering('release').some(([chain]) => chain === place.doc.id);
    const { self, clock, slots } = this.host;
    const capabilities = slots.capabilitiesWith(self.settings.capabilities);
    return isHandingBack || !openSteps(self, place, clock.now(), capabilities).next().done;
  }
}
