/**
 * Other runs of this node's key that are alive now, as when a copy of a home is started beside the original.
 *
 * A beat of another run proves nothing, since it may be old. So each run's beats name the last beat that it heard from
 * the other. A beat that names one of this run's was signed after that one, and no replay can make it seem later.
 */
import QuickLRU from 'quick-lru';
import { type Beat, TWINS_NAMED } from '../../protocol/messages.js';
import type { Time } from '../ports/index.js';

/** A proof counts if the beat that it names is no older than this. It covers several turns at a member's one link. */
const PROOF_MS = 60_000;
/** A twin that has not answered for this long, through members that were in reach throughout, is gone. */
export const TWIN_SILENCE_MS = 15_000;
/** A run that is alive soon answers, or takes the member's link back. A copy waits for this long without either. */
const DOUBT_MS = 5_000;
const MAX_DOUBT_MS = 30_000;
/** Of two runs that meet their members within this time, the one that knows that it is a copy gives way. */
const ORIGINAL_BONUS_MS = 15_000;
const SAMPLE_MS = 1_000;

interface Run {
  /** Of its latest beat. */
  counter: number;
  heardAt: number;
  /** This run's seniority when it first heard of the other. It never changes, so both compare the same two numbers. */
  readonly seniority: number;
  /** This run's first beat that can have named the other. */
  readonly namedFrom: number;
  /** The latest beat of this run's that the other has named. */
  named: number;
  hasLeft: boolean;
}

export interface Twin {
  readonly boot: string;
  /** Where it says that it listens. */
  readonly addresses: readonly string[];
  /** Whether this run gives way to it. */
  readonly isSenior: boolean;
  /** Whether it has had its own proof. */
  readonly isTold: boolean;
  readonly room: string;
  readonly provedAt: number;
}

export class Twins {
  /** Whether this run started as a copy that no member had yet confirmed. */
  isCopy = false;
  readonly #runs = new QuickLRU<string, Run>({ maxSize: 64 });
  /** Apart from the runs, so that a flood of old beats cannot push a twin out. */
  readonly #live = new Map<string, Twin & { readonly run: Run }>();
  /** When this run signed its beats: one for each second in which it did, oldest first. */
  readonly #signed: { counter: number; at: number }[] = [];
  #counter = 0;
  #metAt: number | undefined;
  /** Since when no neighbour has been lost. Unset until the next is met. */
  #steadySince: number | undefined;
  #wasSteady = false;

  constructor(
    private readonly time: Time,
    private readonly boot: string,
  ) {}

  get live(): Twin[] {
    return [...this.#live.values()];
  }

  get senior(): Twin | undefined {
    for (const twin of this.#live.values()) if (twin.isSenior) return twin;
    return undefined;
  }

  /** It can be only at the start, so replayed beats cannot keep a node from writing. */
  get isInDoubt(): boolean {
    if (!this.isCopy || this.#metAt === undefined || this.#hasSettled()) return false;
    return this.#live.size === 0 && [...this.#runs.values()].some(({ hasLeft }) => !hasLeft);
  }

  get mustHold(): boolean {
    return this.senior !== undefined || this.isInDoubt;
  }

  /** Seniority counts from the first member that this run meets. */
  met(): void {
    this.#steadySince ??= this.time.monotonic();
    this.#metAt ??= this.#steadySince;
  }

  lostNeighbour(): void {
    this.#wasSteady = this.#hasSettled();
    this.#steadySince = undefined;
  }

  /** What a beat that is being signed says of other runs. */
  fieldsFor(counter: number): Pick<Beat, 'twins' | 'isHeld'> {
    const now = this.time.monotonic();
    this.#counter = counter;
    if (now - (this.#signed.at(-1)?.at ?? -SAMPLE_MS) >= SAMPLE_MS) this.#signed.push({ counter, at: now });
    while (now - (this.#signed[0]?.at ?? now) > PROOF_MS) this.#signed.shift();
    if (this.#runs.size === 0) return {};

    const recent = [...this.#runs.entriesDescending()].filter(
      ([, run]) => !run.hasLeft && now - run.heardAt < PROOF_MS,
    );
    const runs = new Map([...[...this.#live].map(([boot, { run }]) => [boot, run] as const), ...recent]);
    const twins = [...runs]
      .slice(0, TWINS_NAMED)
      .map(([boot, { counter, seniority }]) => ({ boot, counter, seniority }));
    return { twins: twins.length > 0 ? twins : undefined, isHeld: this.mustHold || undefined };
  }

  /** Takes a beat that this node's key has signed. Returns whether it is news, which the other run should hear back. */
  heard(beat: Beat, room: string): boolean {
    const { boot, counter } = beat;
    const now = this.time.monotonic();
    const run = this.#live.get(boot)?.run ?? this.#runs.get(boot) ?? this.#newRun(now);
    if (boot === this.boot || counter <= run.counter) return false;
    this.#runs.set(boot, Object.assign(run, { counter, heardAt: now, hasLeft: beat.leaving }));
    if (beat.leaving) {
      // It may have left only this room.
      if (this.#live.get(boot)?.room === room) this.#live.delete(boot);
      return true;
    }

    const named = beat.twins?.find((twin) => twin.boot === this.boot);
    const signedAt = named && this.#signed.findLast((sample) => sample.counter <= named.counter)?.at;
    if (!named || signedAt === undefined || now - signedAt > PROOF_MS || named.counter <= run.named) return true;
    run.named = named.counter;
    const isSenior = named.seniority === run.seniority ? boot < this.boot : named.seniority > run.seniority;
    const isTold = named.counter >= run.namedFrom;
    this.#live.set(boot, { run, boot, addresses: beat.addresses, isSenior, isTold, room, provedAt: now });
    return true;
  }

  /**
   * Forgets the twins that are gone. `inReachSince` says since when a room has had a member in reach without a break.
   * With none, a senior twin's silence says nothing.
   */
  expire(inReachSince: (room: string) => number | undefined): void {
    const now = this.time.monotonic();
    for (const [boot, { isSenior, room, provedAt }] of this.#live) {
      const silentMs = now - (isSenior ? Math.max(provedAt, inReachSince(room) ?? now) : provedAt);
      if (silentMs > (isSenior ? TWIN_SILENCE_MS : PROOF_MS)) this.#live.delete(boot);
    }
  }

  #hasSettled(): boolean {
    const now = this.time.monotonic();
    return (
      this.#wasSteady || now - (this.#steadySince ?? now) >= DOUBT_MS || now - (this.#metAt ?? now) >= MAX_DOUBT_MS
    );
  }

  #newRun(now: number): Run {
    const seniority = Math.floor(now - (this.#metAt ?? now)) + (this.isCopy ? 0 : ORIGINAL_BONUS_MS);
    return { counter: -1, heardAt: now, seniority, namedFrom: this.#counter + 1, named: -1, hasLeft: false };
  }
}
