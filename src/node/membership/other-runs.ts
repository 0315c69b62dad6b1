/** Two runs of one key share a peer ID and cannot connect, so a member shows each of them the other's latest beat. */
import QuickLRU from 'quick-lru';
import type { Did } from '../../identity/did.js';
import { BOUNDS } from '../../protocol/limits.js';
import { type Beat, TWINS_NAMED } from '../../protocol/messages.js';
import type { Signed } from '../../protocol/signed.js';
import type { Time } from '../ports/index.js';

const NEIGHBOURS_KEPT = BOUNDS.liveMembers;
const KEPT_MS = 30_000;
/** A key has one link at a time, so another run can have been heard only before the link was made. */
const ANSWERS_PER_LINK = 2;

interface Kept {
  readonly beat: Beat;
  readonly signed: Signed;
  readonly at: number;
}

export class OtherRuns {
  readonly #latest = new QuickLRU<Did, Kept[]>({ maxSize: NEIGHBOURS_KEPT });
  readonly #answersLeft = new QuickLRU<Did, number>({ maxSize: NEIGHBOURS_KEPT });

  constructor(private readonly time: Time) {}

  met(peer: Did): void {
    this.#answersLeft.set(peer, ANSWERS_PER_LINK);
  }

  /** Takes a beat that came from its own signer, and returns those of other runs to send back. */
  heard(beat: Beat, signed: Signed): Signed[] {
    const at = this.time.monotonic();
    const kept = (this.#latest.get(beat.by) ?? []).filter((one) => at - one.at < KEPT_MS);
    if (kept.some((one) => one.beat.boot === beat.boot && one.beat.counter >= beat.counter)) return [];
    const others = kept.filter((one) => one.beat.boot !== beat.boot).slice(-TWINS_NAMED);
    this.#latest.set(beat.by, [...others, { beat, signed, at }]);
    const answersLeft = this.#answersLeft.get(beat.by) ?? 0;
    if (answersLeft === 0) return [];
    this.#answersLeft.set(beat.by, answersLeft - 1);
    return others.map((one) => one.signed);
  }
}
