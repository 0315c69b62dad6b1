/** A pruned log goes in one batch, which leaves only its head in sight, and its commits and blobs are deleted afterwards. */

import pLimit from 'p-limit';
import type { Job } from '../../job.js';
import type { PruneReport } from '../../operations/pruning.js';
import { encode } from '../../protocol/codec.js';
import type { BlobRef } from '../../protocol/content.js';
import { docIdOf, type LogId } from '../../protocol/ids.js';
import { BUCKETS } from '../../protocol/messages.js';
import { tagOf } from '../../protocol/room.js';
import { strikeNamed } from '../../state/references.js';
import { draftSnapshot, type SnapshotDraft } from '../../state/snapshot-content.js';
import type { Store } from '../../state/store.js';
import type { OldCommits } from '../log/old-commits.js';
import type { Freed } from '../log/sweeper.js';
import type { Room } from '../room.js';
import { inSlices } from '../shared/slices.js';

const LOGS_AT_ONCE = 128;

export interface PruneRequest {
  readonly olderThanMs: number;
  /** One chain or mission, in place of everything. */
  readonly only?: LogId;
  readonly dryRun: boolean;
  /** The missions that unfinished ones began from. */
  readonly sources: ReadonlySet<string>;
  /** It can abort the call only until the first log has been removed. */
  readonly signal?: AbortSignal;
}

type Planned = Pick<SnapshotDraft, 'head' | 'content'>;

/** What a dry run would remove: whole logs, the start of others, and blobs that were once queued. */
interface Plan {
  readonly removed: LogId[];
  readonly compacted: Map<LogId, Planned>;
  readonly suspects: BlobRef[];
}

/** No commit lists the file of a refused result or of an abandoned transfer, so every stored file is looked into. */
async function suspectFiles({ files, ledger }: Room, suspects: Map<string, number>): Promise<string[]> {
  const cids = await files.cids();
  for (const cid of cids) suspects.set(cid, ledger.blobs.fileOf(cid)?.size ?? 0);
  return cids;
}

export class Pruner {
  readonly #inOrder = pLimit(1);

  constructor(private readonly store: Store) {}

  /** Finishes a sweep that a crash or a stop cut short. */
  async resume(room: Room): Promise<void> {
    if (room.sweeper.isDue) await this.#inOrder(() => this.#sweep(room, { commits: 0, blobs: 0, bytes: 0 }));
  }

  /** Adds what it removes, or would remove, to `report`. */
  prune(room: Room, request: PruneRequest, report: PruneReport): Promise<void> {
    return this.#inOrder(async () => {
      const { olderThanMs, only, dryRun, sources, signal } = request;
      const { sweeper, ledger } = room;
      await room.submit('evict');
      const candidates = await inSlices(room, await sweeper.candidates(olderThanMs, only), { signal });
      const old = await inSlices(room, sweeper.oldCommits(olderThanMs, room.outbox.unanswered, only), { signal });
      const plan: Plan = { removed: [], compacted: new Map(), suspects: [] };
      for (let at = 0; at < candidates.length; at += LOGS_AT_ONCE) {
        const some = candidates.slice(at, at + LOGS_AT_ONCE);
        for (const [id, reason] of await room.submit('prune', some, sources, dryRun)) {
          if (reason) report.spared.push({ id, room_id: room.id, reason });
          else plan.removed.push(id);
        }
      }
      for (const id of plan.removed) report.removed.push({ id, room_id: room.id });
      for (const commits of old) {
        for (const blob of commits.queuedBlobs) if (ledger.blobs.has(blob)) plan.suspects.push(blob);
        if (commits.isDue) await this.#compact(room, commits, dryRun ? plan : undefined, report);
      }
      if (only && candidates.length + old.length === 0)
        report.spared.push({ id: only, room_id: room.id, reason: 'nothing in it that may go is old enough' });

      if (!dryRun) sweeper.suspect(plan.suspects);
      await (dryRun ? this.#estimate(room, plan, report) : this.#sweep(room, report));
    });
  }

  /** Replaces a log's old commits by a snapshot. With a `plan`, it only adds to that. */
  async #compact(room: Room, { log, seq }: OldCommits, plan: Plan | undefined, report: PruneReport): Promise<void> {
    const { ledger, id: room_id } = room;
    const { snapshots } = ledger.logs;
    const base = snapshots.base(log);
    const cycles = [...(ledger.mission(log)?.state.cycles.keys() ?? [])];
    const held = cycles.filter((cycle) => ledger.summaries.get(docIdOf(log, `${cycle}`)));
    const needsSnapshot = seq >= ledger.logs.start(log);
    let after: { cycle?: number; size: number } | undefined;
    let reason: string | undefined;
    if (plan) {
      const draft = needsSnapshot
        ? await inSlices(room, draftSnapshot(ledger, log, seq))
        : base && { ...base, content: snapshots.content(base) };
      if (draft) plan.compacted.set(log, draft);
      after = draft && { cycle: draft.cycle, size: encode(draft.content).length };
    } else {
      reason = needsSnapshot ? await room.submit('snapshot', log, seq) : undefined;
      await room.submit('compact', log, seq);
      const now = snapshots.base(log);
      const hasGone = now && now.kept.length === 0 && (now.head.seq !== base?.head.seq || base.kept.length > 0);
      after = hasGone ? { cycle: now.cycle, size: now.data.size } : undefined;
    }
    if (reason) report.spared.push({ id: log, room_id, reason });
    if (!after) return;
    const firstKept = after.cycle ?? 0;
    report.compacted.push({ id: log, room_id, cycles: held.filter((cycle) => cycle < firstKept).length });
    report.bytes -= after.size - (base?.data.size ?? 0);
  }

  async #sweep(room: Room, freed: Freed): Promise<void> {
    const { sweeper } = room;
    const blobsBefore = freed.blobs;
    await inSlices(room, await sweeper.dropCommits(freed));
    const suspects = await sweeper.suspects();
    const files = await suspectFiles(room, suspects);
    await this.#trace(room, suspects, undefined, (unnamed, used) =>
      sweeper.dropBlobs(suspects.keys(), unnamed, used, freed),
    );
    // The record goes first, so that no crash leaves one that promises a file which is gone.
    if (files.length > 0) await this.store.flush();
    for (const cid of files) if (!room.ledger.blobs.mentionOf(cid)) room.files.removeIfUnrecorded(cid);
    if (!sweeper.isDue && freed.blobs === blobsBefore) return;
    await this.store.compact(`${tagOf(room.id)}/`);
    sweeper.isDue = false;
    await this.store.flush();
  }

  async #estimate(room: Room, plan: Plan, freed: Freed): Promise<void> {
    const { sweeper, ledger } = room;
    const { snapshots } = ledger.logs;
    const suspects = await sweeper.suspects();
    await suspectFiles(room, suspects);
    const bases = [...plan.removed, ...plan.compacted.keys()].flatMap((log) => snapshots.base(log) ?? []);
    for (const { cid, size } of [...plan.suspects, ...bases.flatMap((base) => snapshots.content(base).blobs)])
      suspects.set(cid, size);
    const lasts = [
      ...plan.removed.map((log) => [log, Number.POSITIVE_INFINITY] as const),
      ...[...plan.compacted].map(([log, { head }]) => [log, head.seq] as const),
    ];
    await inSlices(room, sweeper.weighCommits(lasts, suspects, freed));
    await this.#trace(room, suspects, plan, (unnamed, used) => sweeper.weighBlobs(unnamed, used, freed));
  }

  /** `suspects` are blobs that pruned logs named. `finish` gets those that no other log names, and those used meanwhile. */
  async #trace(
    room: Room,
    suspects: ReadonlyMap<string, number>,
    plan: Plan | undefined,
    finish: (unnamed: ReadonlyMap<string, number>, used: ReadonlySet<string>) => Job<void>,
  ): Promise<void> {
    if (suspects.size === 0) return;
    const { sweeper, ledger } = room;
    const [unnamed, used] = [new Map(suspects), new Set<string>()];
    const except = new Set(plan?.removed);
    ledger.blobs.used = used;
    try {
      // Inputs whose blobs were stored before now are taken first.
      await room.submit('flush');
      for (const cid of sweeper.cidsInFlight(room.outbox.unanswered)) used.add(cid);
      for (const cid of suspects.keys()) if (room.files.isPinned(cid)) used.add(cid);
      for (let bucket = 0; bucket < BUCKETS && unnamed.size > 0; bucket++) {
        const others = (await ledger.logs.headsIn(bucket)).flatMap(({ log }) => (except.has(log) ? [] : log));
        if (others.length > 0) await inSlices(room, strikeNamed(ledger, others, unnamed, plan?.compacted));
      }
      await inSlices(room, finish(unnamed, used));
    } finally {
      ledger.blobs.used = undefined;
    }
  }
}
