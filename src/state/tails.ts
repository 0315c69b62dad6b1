import type { Commit } from '../protocol/commit.js';
import type { LogId } from '../protocol/ids.js';
import type { Signed } from '../protocol/signed.js';
import type { Table } from './store.js';

export const commitKey = (log: LogId, seq: number): string => `${log}/${String(seq).padStart(12, '0')}`;

/** A log, and the numbers of the first and last commit of its tail. */
type Listing = [log: LogId, first: number, last: number];
export type TailRecord = Listing[] | [first: number, last: number];

/**
 * A tail that waits only for the disk lasts one batch, so all of those share this record. One that waits for a majority
 * may last long, and has a record of its own under its log's ID.
 */
const SHARED_KEY = 'shared';

export const listingsIn = (key: string, record: TailRecord): Listing[] =>
  (key === SHARED_KEY ? record : [[key, ...record]]) as Listing[];

/**
 * The commits that this node has stored beyond each log's head, as its leader or as a voter. They are not committed,
 * and may never be, so only other voters are shown them. They are stored under the keys that they will keep if they are.
 */
export class Tails {
  readonly #byLog = new Map<LogId, Commit[]>();
  /** Those in the shared record. */
  readonly #shared = new Map<LogId, Listing>();

  constructor(
    private readonly open: (signed: Signed) => Commit,
    private readonly commits: Table<Signed>,
    private readonly records: Table<TailRecord>,
    private readonly hasDeputies: (log: LogId) => boolean,
  ) {}

  async load(): Promise<void> {
    for (const [key, record] of await this.records.entries()) {
      for (const [log, first, last] of listingsIn(key, record)) {
        const read = (_: unknown, at: number): Commit => this.open(this.commits.require(commitKey(log, first + at)));
        this.#byLog.set(log, Array.from({ length: last - first + 1 }, read));
        if (key === SHARED_KEY) this.#shared.set(log, [log, first, last]);
      }
    }
  }

  get logs(): LogId[] {
    return [...this.#byLog.keys()];
  }

  of(log: LogId): readonly Commit[] {
    return this.#byLog.get(log) ?? [];
  }

  /** Replaces whatever the tail had from the commit's place on. */
  put(commit: Commit): void {
    const { log, seq } = commit;
    this.cutFrom(log, seq);
    this.commits.put(commitKey(log, seq), commit.signed);
    this.#set(log, [...this.of(log), commit]);
  }

  /** For a commit that is being committed. Returns whether it was stored; a tail that holds a rival is dropped. */
  take(commit: Commit): boolean {
    const [first, ...rest] = this.of(commit.log);
    if (first?.hash === commit.hash) this.#set(commit.log, rest);
    else this.cutFrom(commit.log, 0);
    return first?.hash === commit.hash;
  }

  cutFrom(log: LogId, seq: number): void {
    const cut = this.of(log).filter((commit) => commit.seq >= seq);
    if (cut.length === 0) return;
    for (const commit of cut) this.commits.delete(commitKey(log, commit.seq));
    this.#set(log, this.of(log).slice(0, -cut.length));
  }

  #set(log: LogId, tail: Commit[]): void {
    const [first, last] = [tail[0], tail.at(-1)];
    const isShared = this.#byLog.has(log) ? this.#shared.has(log) : !this.hasDeputies(log);
    if (first && last) {
      this.#byLog.set(log, tail);
      if (isShared) this.#shared.set(log, [log, first.seq, last.seq]);
      else this.records.put(log, [first.seq, last.seq]);
    } else {
      this.#byLog.delete(log);
      if (isShared) this.#shared.delete(log);
      else this.records.delete(log);
    }
    if (!isShared) return;
    if (this.#shared.size === 0) this.records.delete(SHARED_KEY);
    else this.records.putLatest(SHARED_KEY, () => [...this.#shared.values()]);
  }
}
