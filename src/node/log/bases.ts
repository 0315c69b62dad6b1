/** A log's base is the snapshot that it starts from, in place of its earlier commits. */
import type { Commit } from '../../protocol/commit.js';
import { docIdOf, type LogId } from '../../protocol/ids.js';
import type { Signer } from '../../protocol/signer.js';
import type { Snapshot } from '../../protocol/snapshot.js';
import type { DocCache } from '../../state/doc-cache.js';
import { isLoadable } from '../../state/snapshot-content.js';

interface Rewindable extends DocCache {
  rewind(log: LogId, seq: number): void;
  dropDrafts(log: LogId): void;
}

/** A snapshot is checked when it is taken, unless this node then lacked a feature that its log requires. */
export function hasLoadableBase(ledger: DocCache, log: LogId): boolean {
  const base = ledger.logs.snapshots.base(log);
  return !base || isLoadable(ledger, base, ledger.logs.snapshots.content(base));
}

/** Returns every commit that is stored. Those after a gap can no longer be applied, and must be fetched again. */
export function dropBase(ledger: DocCache, signer: Signer, log: LogId): Commit[] {
  const stored = signer.openCommits([...ledger.logs.stored(log)].map(({ signed }) => signed));
  forgetCycles(ledger, log, () => true);
  ledger.forget(log);
  ledger.logs.snapshots.delete(log);
  return stored;
}

/** Makes a snapshot, whose data must be stored, the log's base. A copy that lacks its commit skips to it. */
export function startFrom(ledger: Rewindable, snapshot: Snapshot): void {
  const { log, seq, hash } = snapshot.head;
  const content = ledger.logs.snapshots.content(snapshot);
  const skips = ledger.logs.hashAt(log, seq) !== hash;
  if (skips) {
    if ((ledger.logs.head(log)?.seq ?? -1) > seq) ledger.rewind(log, seq + 1);
    ledger.dropDrafts(log);
    ledger.logs.tails.cutFrom(log, 0);
    // On another branch, cycles may have been started under the numbers of those that are to come.
    forgetCycles(ledger, log, (cycle) => cycle >= (snapshot.cycle ?? 0));
  }
  ledger.logs.startFrom(snapshot, content.acts);
  if (ledger.requirements.missing(log).length > 0) ledger.requirements.markUnread(log);
  else if (skips) ledger.loadBase(log);
  ledger.rebase(log, content);
}

/** Forgets the cycles before a log's base, and that it kept earlier commits. Those are still to be dropped. */
export function pruneBeforeBase(ledger: DocCache, log: LogId): void {
  const base = ledger.logs.snapshots.base(log);
  if (!base) return;
  forgetCycles(ledger, log, (cycle) => cycle < (base.cycle ?? 0));
  ledger.logs.snapshots.setBase({ ...base, kept: [] });
}

function forgetCycles(ledger: DocCache, log: LogId, isMeant: (cycle: number) => boolean): void {
  const ids = [...(ledger.mission(log)?.state.cycles.keys() ?? [])].filter(isMeant).map((at) => docIdOf(log, `${at}`));
  for (const id of ids) if (ledger.summaries.get(id)) ledger.forget(id);
}
