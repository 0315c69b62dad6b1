/** Makes a log start from a snapshot, and keeps the sweeper and the quotas in step. Only the room's loop calls it. */

import type { Did } from '../../identity/did.js';
import type { BlobRef } from '../../protocol/content.js';
import type { LogId } from '../../protocol/ids.js';
import type { Snapshot } from '../../protocol/snapshot.js';
import { AGENT_DOC } from '../../state/doc.js';
import { saveLostRecords } from '../../state/lost-contributions.js';
import { recordsLackedBy } from '../../state/snapshot-content.js';
import type { Store } from '../../state/store.js';
import { pruneBeforeBase, startFrom } from './bases.js';
import type { Candidate } from './candidates.js';
import type { Ledger } from './ledger.js';
import type { Sweeper } from './sweeper.js';

interface Quotas {
  charge(writer: Did, blobs: readonly BlobRef[], bytes: number): void;
  credit(writer: Did, bytes: number): void;
}

export class Compactor {
  constructor(
    private readonly did: Did,
    private readonly store: Store,
    private readonly ledger: Ledger,
    private readonly sweeper: Sweeper,
    private readonly quotas: Quotas,
  ) {}

  /** Removes a finished log, all but its tombstone. */
  prune({ head: { log }, docs, ending }: Candidate, at: number): void {
    this.sweeper.add(log, this.ledger.logs.spans(log));
    this.#release(log);
    this.ledger.prune(log, docs, at, ending);
  }

  /** Removes the commits up to the latest snapshot that reaches no further than `seq`. */
  compact(log: LogId, seq: number): void {
    const { logs } = this.ledger;
    const next = logs.snapshots.next(log);
    if (this.ledger.quarantined.has(log)) return;
    if (next && next.head.seq <= seq && logs.hashAt(log, next.head.seq) === next.head.hash) this.#startFrom(next);
    const base = logs.snapshots.base(log);
    if (!base || base.head.seq > seq || base.kept.length === 0) return;
    this.sweeper.add(log, base.kept);
    pruneBeforeBase(this.ledger, log);
  }

  /** Skips to a snapshot that is ahead of this copy of its log. The commits that are here stay until they are pruned. */
  adopt(snapshot: Snapshot, data: Uint8Array): void {
    const { ledger } = this;
    ledger.logs.snapshots.setNext(snapshot, data);
    const own = snapshot.head.leader === this.did ? ledger.doc(snapshot.head.log) : undefined;
    if (own?.is(AGENT_DOC))
      saveLostRecords(this.store, ledger.room, recordsLackedBy(ledger.logs.snapshots.content(snapshot), own.state));
    this.#startFrom(snapshot);
  }

  /** Cuts a log back so that the commit numbered `seq` comes next, even if that is before the snapshot it starts from. */
  rewind(log: LogId, seq: number): void {
    if (seq < this.ledger.logs.start(log)) this.#release(log);
    // Or the sweeper would later delete the commits that have taken their places.
    this.sweeper.dropCommitsOf(log);
    this.ledger.rewind(log, seq);
  }

  #startFrom(snapshot: Snapshot): void {
    this.#release(snapshot.head.log);
    this.quotas.charge(snapshot.by, [], snapshot.data.size);
    startFrom(this.ledger, snapshot);
  }

  /** For a log whose base is about to go. */
  #release(log: LogId): void {
    const { snapshots } = this.ledger.logs;
    const base = snapshots.base(log);
    if (!base) return;
    this.sweeper.suspect(snapshots.content(base).blobs);
    this.quotas.credit(base.by, base.data.size);
  }
}
