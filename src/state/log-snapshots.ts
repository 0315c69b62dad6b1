import QuickLRU from 'quick-lru';
import { decodeTrusted, type Hash } from '../protocol/codec.js';
import { kindOf, type LogId } from '../protocol/ids.js';
import type { Snapshot, SnapshotContent } from '../protocol/snapshot.js';
import { Blobs } from './blobs.js';
import type { Store, Table } from './store.js';

/** The numbers of the first and last of a run of commits. */
export type Span = readonly [first: number, last: number];

/** The snapshot from which this node's copy of a log starts. */
export interface Base extends Snapshot {
  /** As in its content. */
  readonly acts: readonly Hash[];
  /** Earlier commits that this node still stores, because it has not been asked to prune them. */
  readonly kept: readonly Span[];
}

/** For each log, the snapshot that it starts from, and a later one that is signed and not yet in use. */
export class LogSnapshots {
  /** Apart from the room's other blobs, so that no commit can name one and each goes with its snapshot. */
  readonly data: Blobs;
  readonly #bases: Table<Base>;
  readonly #next: Table<Snapshot>;
  readonly #recent = new QuickLRU<LogId, Base | null>({ maxSize: 2048 });

  constructor(store: Store, tag: string) {
    this.data = new Blobs(store, `${tag}/log-snapshots`);
    this.#bases = store.table(tag, 'bases');
    this.#next = store.table(tag, 'next-bases');
  }

  base(log: LogId): Base | undefined {
    if (kindOf(log) === 'chain') return undefined;
    if (!this.#recent.has(log)) this.#recent.set(log, this.#bases.get(log) ?? null);
    return this.#recent.get(log) ?? undefined;
  }

  next(log: LogId): Snapshot | undefined {
    return this.#next.get(log);
  }

  content({ data }: Snapshot): SnapshotContent {
    return decodeTrusted(this.data.require(data.cid));
  }

  setNext(snapshot: Snapshot, data: Uint8Array): void {
    const { log } = snapshot.head;
    this.#changing(log, () => this.#next.put(log, snapshot));
    this.data.put(data, snapshot.data);
  }

  /** Its data must be that of the log's present base, or of its next. */
  setBase(base: Base): void {
    const { log, seq } = base.head;
    this.#changing(log, () => {
      this.#bases.put(log, base);
      if ((this.next(log)?.head.seq ?? seq) <= seq) this.#next.delete(log);
    });
  }

  delete(log: LogId): void {
    if (kindOf(log) === 'chain') return;
    this.#changing(log, () => {
      this.#bases.delete(log);
      this.#next.delete(log);
    });
  }

  /** Deletes the data of any snapshot that the change replaces. */
  #changing(log: LogId, change: () => void): void {
    const inUse = (): string[] => [this.base(log), this.next(log)].flatMap((one) => one?.data.cid ?? []);
    const before = inUse();
    change();
    this.#recent.delete(log);
    const after = inUse();
    for (const cid of before) if (!after.includes(cid)) this.data.delete(cid);
  }
}
