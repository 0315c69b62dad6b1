/** Which of a room's logs need a feature that this node lacks. Their commits are stored and served, and never read. */
import QuickLRU from 'quick-lru';
import { type Charter, requirementsOf } from '../protocol/commit.js';
import { missingFeatures } from '../protocol/features.js';
import type { LogId } from '../protocol/ids.js';
import type { Logs } from './logs.js';
import type { ParkedChains } from './parked-chains.js';
import type { Table } from './store.js';

export interface UnreadLog {
  readonly log: LogId;
  /** Empty once the node has been upgraded. */
  readonly missing: readonly string[];
}

export class Requirements {
  readonly #recent = new QuickLRU<LogId, readonly string[]>({ maxSize: 2048 });

  constructor(
    private readonly features: readonly string[],
    private readonly logs: Logs,
    /** The logs that have commits which their docs lack. */
    private readonly unreadLogs: Table<true>,
    private readonly parked: Pick<ParkedChains, 'get'>,
  ) {}

  /** The features that a log requires. Give `charter` with a first commit that is not stored yet. */
  of(log: LogId, charter?: Charter): readonly string[] {
    const known = this.parked.get(log)?.roles.requires ?? this.#recent.get(log);
    if (known) return known;
    const found = charter ?? this.logs.charter(log);
    if (!found) return [];
    const required = requirementsOf(found);
    this.#recent.set(log, required);
    return required;
  }

  /** Those of them that this node lacks. */
  missing(log: LogId, charter?: Charter): readonly string[] {
    const required = this.of(log, charter);
    return required.length === 0 ? required : missingFeatures(required, this.features);
  }

  markUnread(log: LogId): void {
    if (!this.unreadLogs.get(log)) this.unreadLogs.put(log, true);
  }

  markRead(log: LogId): void {
    this.unreadLogs.delete(log);
  }

  async unread(): Promise<UnreadLog[]> {
    const logs = (await this.unreadLogs.entries()).map(([log]) => log as LogId);
    return logs.filter((log) => this.logs.head(log)).map((log) => ({ log, missing: this.missing(log) }));
  }
}
