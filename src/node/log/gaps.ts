import type { Hash } from '../../protocol/codec.js';
import type { Commit } from '../../protocol/commit.js';
import type { LogId } from '../../protocol/ids.js';
import { tagOf } from '../../protocol/room.js';
import type { Signed } from '../../protocol/signed.js';
import { hasDeputies } from '../../protocol/succession.js';
import type { Logs } from '../../state/logs.js';
import type { Store, Table } from '../../state/store.js';
import { commitKey } from '../../state/tails.js';

/** A commit that a log had before its store was damaged, and that the repair could not put back. */
export interface Missing {
  readonly seq: number;
  readonly hash?: Hash;
  /** Whether it is whole, and kept until what it depends on is here. */
  readonly isOrphan?: boolean;
}

export interface Gap {
  readonly log: LogId;
  /** The number of the first commit that could not be applied. */
  readonly from: number;
  /** The last commit that a majority is known to have had. */
  readonly committed: number;
  /** In order, and never empty. A damaged commit is listed only if it was the log's head or its last. */
  readonly missing: readonly Missing[];
}

/** All of a room's gaps are one record, so that a start without any costs one read. */
export const GAPS_KEY = 'all';

const orphanKey = (log: LogId, { seq, hash }: Missing): string => `${commitKey(log, seq)}/${hash}`;

interface Copy {
  readonly logs: Logs;
  readonly cuts: { excludes(commit: Commit): boolean };
  readonly branches: { supersededIn(log: LogId): ReadonlyMap<Hash, unknown> };
}

/** The logs that a repair had to cut short, with the whole commits beyond each gap, which are called orphans. */
export class Gaps {
  readonly #byLog: Map<LogId, Gap>;
  readonly #table: Table<Gap[]>;
  readonly #orphans: Table<Signed>;

  constructor(
    store: Store,
    private readonly signer: { room: string; openCommit(signed: Signed): Commit | undefined },
    private readonly copy: Copy,
  ) {
    this.#table = store.table(tagOf(signer.room), 'gaps');
    this.#orphans = store.table(tagOf(signer.room), 'orphans');
    this.#byLog = new Map(this.#table.get(GAPS_KEY)?.map((gap) => [gap.log, gap]));
  }

  get all(): Gap[] {
    return [...this.#byLog.values()];
  }

  /** Whether the next commit of a log would take the place of one that it is known to have had. */
  isOpen(log: LogId): boolean {
    const last = this.#byLog.get(log)?.missing.at(-1);
    return last !== undefined && last.seq > (this.copy.logs.head(log)?.seq ?? -1);
  }

  keep({ log, seq, hash, signed }: Commit): Missing {
    this.#orphans.put(orphanKey(log, { seq, hash }), signed);
    return { seq, hash, isOrphan: true };
  }

  /** Call `keep` for its orphans first. */
  add(gap: Gap): void {
    this.#byLog.set(gap.log, gap);
    this.#narrow(gap, this.#stillMissing(gap));
    this.#save();
  }

  /** It may be paused, and leaves out any that are dropped meanwhile. */
  *orphans(log: LogId, from = 0): Generator<Commit> {
    const gap = this.#byLog.get(log);
    if (!gap) return;
    // Without its first commit there is no telling whether the log has voters.
    const last = this.copy.logs.head(log) ? this.#lastCommitted(gap) : gap.committed;
    for (const missing of gap.missing) {
      const commit = missing.seq >= from && missing.seq <= last && this.#orphan(log, missing);
      if (commit) yield commit;
    }
  }

  /** Forgets the commits that are back, or that no longer count. Returns whether that closed a gap. */
  settle(): boolean {
    const before = this.all;
    const changed = before.filter((gap) => this.#narrow(gap, this.#stillMissing(gap)));
    if (changed.length > 0) this.#save();
    return this.#byLog.size < before.length;
  }

  /** Only the operator may choose this. */
  giveUp(): void {
    if (this.#byLog.size === 0) return;
    for (const gap of this.all) this.#narrow(gap, []);
    this.#save();
  }

  #orphan(log: LogId, missing: Missing | undefined): Commit | undefined {
    const signed = missing?.isOrphan ? this.#orphans.get(orphanKey(log, missing)) : undefined;
    return signed && this.signer.openCommit(signed);
  }

  /** The voters settle what a majority may not have had. In any other log, a stored commit is committed. */
  #lastCommitted({ log, committed }: Gap): number {
    return hasDeputies(this.copy.logs.voters(log)) ? committed : Number.POSITIVE_INFINITY;
  }

  #stillMissing(gap: Gap): Missing[] {
    const { log, missing } = gap;
    const { logs, cuts, branches } = this.copy;
    const head = logs.head(log)?.seq ?? -1;
    const superseded = branches.supersededIn(log);
    const last = this.#lastCommitted(gap);
    const isBack = ({ seq, hash }: Missing): boolean =>
      seq < logs.start(log) || (seq <= head && (!hash || logs.hashAt(log, seq) === hash));
    const left = missing.filter((one) => one.seq <= last && !isBack(one) && !(one.hash && superseded.has(one.hash)));
    const first = this.#orphan(log, left[0]);
    return first && cuts.excludes(first) ? [] : left;
  }

  /** Returns whether the gap has changed. */
  #narrow(gap: Gap, missing: readonly Missing[]): boolean {
    const { log } = gap;
    const staying = new Set(missing);
    for (const one of gap.missing) if (one.isOrphan && !staying.has(one)) this.#orphans.delete(orphanKey(log, one));
    if (missing.length > 0) this.#byLog.set(log, { ...gap, missing });
    else this.#byLog.delete(log);
    return missing.length < gap.missing.length;
  }

  #save(): void {
    if (this.#byLog.size > 0) this.#table.put(GAPS_KEY, this.all);
    else this.#table.delete(GAPS_KEY);
  }
}
