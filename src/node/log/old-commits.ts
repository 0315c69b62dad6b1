/** How much of a log that goes on is old enough to prune: a running mission's early cycles, or an agent's early commits. */
import type { Job } from '../../job.js';
import type { Act } from '../../protocol/act.js';
import { decodeTrusted } from '../../protocol/codec.js';
import { blobsOf, type CommitBody } from '../../protocol/commit.js';
import type { BlobRef } from '../../protocol/content.js';
import { kindOf, type LogId } from '../../protocol/ids.js';
import { sizeOf } from '../../protocol/signed.js';
import type { MissionState } from '../../rules/mission/state.js';
import type { LedgerView } from './ledger.js';

/** An agent's cards are copied into each snapshot, so its commits must outweigh both this and half of the last one. */
const MIN_AGENT_BYTES = 16 * 1024;

export interface OldCommits {
  readonly log: LogId;
  /** The last commit that may go. */
  readonly seq: number;
  /** The blobs that an agent's old commits brought with queued acts. They can go even if the commits stay. */
  readonly queuedBlobs: readonly BlobRef[];
  /** Whether the commits are worth a snapshot. */
  readonly isDue: boolean;
}

/**
 * The next cycle's agents and the planner read the last cycle that completed, so that one stays, with any after it.
 * So does a cycle for which a report of usage is still on its way.
 */
function firstCycleToKeep(
  { id, cycles }: MissionState,
  waiting: readonly Pick<Act, 'log' | 'intent'>[],
  before: number,
) {
  const ended = [...cycles].filter(([, { status }]) => status !== 'running').sort(([a], [b]) => a - b);
  const [lastRead = 0] = ended.findLast(([, { status }]) => status === 'completed') ?? ended.at(-1) ?? [];
  const [firstRecent = lastRead] = ended.find(([, { ended_at = 0 }]) => ended_at > before) ?? [];
  const reported = waiting.flatMap(({ log, intent }) =>
    log === id && intent.type === 'usage' && typeof intent.cycle === 'number' ? intent.cycle : [],
  );
  return reported.reduce((least, cycle) => Math.min(least, cycle), Math.min(lastRead, firstRecent));
}

function* oldCycles({ logs }: LedgerView, log: LogId, keep: number): Job<OldCommits | undefined> {
  const base = logs.snapshots.base(log);
  const found = { log, queuedBlobs: [], isDue: true };
  if (keep <= (base?.cycle ?? 1))
    return base?.kept.length && keep === base.cycle ? { ...found, seq: base.head.seq } : undefined;
  for (let seq = logs.start(log); ; seq++) {
    const [body] = logs.bodiesFrom(log, seq);
    if (!body) return undefined;
    if (body.updates.some(({ doc }) => doc === `${keep}`)) return { ...found, seq };
    yield;
  }
}

function* oldAgentCommits({ logs }: LedgerView, log: LogId, before: number): Job<OldCommits | undefined> {
  const base = logs.snapshots.base(log);
  const queuedBlobs: BlobRef[] = [];
  let [last, bytes] = [base && base.time <= before ? base.head.seq : -1, 0];
  for (const { seq, signed } of logs.stored(log)) {
    const body = decodeTrusted<CommitBody>(signed.body);
    if (body.time > before) break;
    queuedBlobs.push(...body.blobs);
    last = Math.max(last, seq);
    bytes += blobsOf({ ...body, blobs: [] }).reduce((sum, { size }) => sum + size, sizeOf(signed));
    yield;
  }
  const isDue = last >= logs.start(log) - 1 && bytes >= Math.max(MIN_AGENT_BYTES, (base?.data.size ?? 0) / 2);
  return last < 0 ? undefined : { log, seq: last, queuedBlobs, isDue };
}

/** `before` is a wall time, and `waiting` the acts that are known to wait for their leaders. */
export function* oldCommitsOf(
  ledger: LedgerView,
  logs: readonly LogId[],
  waiting: readonly Pick<Act, 'log' | 'intent'>[],
  before: number,
): Job<OldCommits[]> {
  const all: OldCommits[] = [];
  for (const log of logs) {
    if (ledger.quarantined.has(log)) continue;
    const mission = ledger.mission(log)?.state;
    let old: OldCommits | undefined;
    if (kindOf(log) === 'agent') old = yield* oldAgentCommits(ledger, log, before);
    else if (mission && !mission.finished)
      old = yield* oldCycles(ledger, log, firstCycleToKeep(mission, waiting, before));
    if (old) all.push(old);
  }
  return all;
}
