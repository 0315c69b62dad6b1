/** Two runs of one key share a peer ID and cannot connect, so a member shows each of them the other's latest beat. */
import QuickLRU from 'quick-lru';
import type { Did } from '../../identity/did.js';
import { type Beat, TWINS_NAMED } from '../../protocol/messages.js';
import type { Signed } from '../../protocol/signed.js';
import type { Time } from '../ports/index.js';

const NEIGHBOURS_KEPT = 256;
const KEPT_MS = 30_000;

interface Kept {
  readonly beat: Beat;
  readonly signed: Signed;
  readonly at: number;
}

export class OtherRuns {
  readonly #latest = new QuickLRU<Did, Kept[]>({ maxSize: NEIGHBOURS_KEPT });

  constructor(private readonly time: Time) {}

  /** Takes a beat that came from its own signer, and returns those of other runs to send back. */
  heard(beat: Beat, signed: Signed): Signed[] {
    const at = this.time.monotonic();
    const kept = (this.#latest.get(beat.by) ?? []).filter((one) => at - one.at < KEPT_MS);
    if (kept.some((one) => one.beat.boot === beat.boot && one.beat.counter >= beat.counter)) return [];
    const others = kept.filter((one) => one.beat.boot !== beat.boot).slice(-TWINS_NAMED);
    this.#latest.set(beat.by, [...others, { beat, signed, at }]);
    return others.map((one) => one.signed);
  }
}
