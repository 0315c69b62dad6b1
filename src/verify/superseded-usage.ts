/** Attributable: usage that is counted for a superseded act is what that act's agent signed. */
import type { Commit } from '../protocol/commit.js';
import { reportIn, type Usage } from '../protocol/intents.js';
import { type BundleReader, bundledIn } from '../protocol/superseded.js';
import { quote, type Report } from './problems.js';
import type { RecordOf } from './records.js';
import { isSnapshot } from './snapshot.js';
import type { TableView } from './tables.js';

export class SupersededUsage {
  readonly #reports = new Map<string, Usage & { step: string }>();
  readonly #bundlesRead = new Set<string>();
  #isPruned = false;

  constructor(private readonly reader: BundleReader) {}

  /** `table` is that of the log's main doc, just after the commit. */
  check(commit: Commit, table: TableView<RecordOf<'superseded_usage'>>, report: Report): void {
    this.#isPruned ||= isSnapshot(commit);
    this.#read(commit);
    for (const [act, { before, after }] of table.changes) {
      const signed = this.#reports.get(act);
      const isAsSigned = signed?.step === after.step && signed.cost === after.cost && signed.tokens === after.tokens;
      if (before) report('Final', `the superseded usage ${quote(act)} was rewritten`);
      else if (!isAsSigned && (signed || !this.#isPruned))
        report('Attributable', `it has the superseded usage ${quote(act)}, which nobody signed`);
    }
  }

  #read(first: Commit): void {
    const commits = [first];
    for (const commit of commits) {
      if (!commit.supersedes || this.#bundlesRead.has(commit.supersedes.cid)) continue;
      this.#bundlesRead.add(commit.supersedes.cid);
      for (const superseded of bundledIn(commit, this.reader)) {
        commits.push(superseded);
        for (const { id, intent } of superseded.acts) {
          const used = reportIn(intent);
          if (used) this.#reports.set(id, used);
        }
      }
    }
  }
}
