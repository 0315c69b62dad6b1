import type { Commit } from '../protocol/commit.js';
import type { LogId } from '../protocol/ids.js';
import type { Signed } from '../protocol/signed.js';
import type { Table } from './store.js';

export const commitKey = (log: LogId, seq: number): string => `${log}/${String(seq).padStart(12, '0')}`;

/**
 * The commits that this node has stored beyond each log's head, as its leader or as a voter. They are not committed,
 * and may never be, so only other voters are shown them. They are stored under the keys that they will keep if they are.
 */
export class Tails {
  readonly #byLog = new Map<LogId, Commit[]>();

  constructor(
    private readonly open: (signed: Signed) => Commit,
    private readonly commits: Table<Signed>,
    /** The numbers of the first and last commit of each tail. */
    private readonly spans: Table<[number, number]>,
  ) {}

  async load(): Promise<void> {
    for (const [key, [first, last]] of await this.spans.entries()) {
      const read = (seq: number): Commit => this.open(this.commits.require(commitKey(key as LogId, seq)));
      this.#byLog.set(
        key as LogId,
        Array.from({ length: last - first + 1 }, (_, at) => read(first + at)),
      );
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
    if (first && last) {
      this.#byLog.set(log, tail);
      this.spans.put(log, [first.seq, last.seq]);
    } else {
      this.#byLog.delete(log);
      this.spans.delete(log);
    }
  }
}
