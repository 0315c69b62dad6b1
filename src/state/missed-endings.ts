import type { Commit } from '../protocol/commit.js';
import { isFinal, type ProvenEnding } from '../protocol/ending.js';
import type { LogId } from '../protocol/ids.js';
import type { Table } from './store.js';

/** The endings of logs whose last commits were pruned by the other members before this node had them. */
export class MissedEndings {
  readonly #byLog = new Map<string, ProvenEnding>();

  constructor(private readonly table: Table<ProvenEnding>) {}

  async load(): Promise<void> {
    for (const [log, ending] of await this.table.entries()) this.#byLog.set(log, ending);
  }

  get logs(): LogId[] {
    return [...this.#byLog.keys()] as LogId[];
  }

  get(log: LogId): ProvenEnding | undefined {
    return this.#byLog.get(log);
  }

  put(ending: ProvenEnding): void {
    this.#byLog.set(ending.log, ending);
    this.table.put(ending.log, ending);
  }

  /** Forgets the ending once the log's own commits say as much, or show that its failed chain has been retried. */
  appended({ log, seq, ending: inCommit }: Commit): void {
    const ending = this.#byLog.get(log);
    if (ending && seq >= ending.seq && (!isFinal(ending) || (inCommit && seq === ending.seq))) this.delete(log);
  }

  delete(log: LogId): void {
    if (this.#byLog.delete(log)) this.table.delete(log);
  }
}
