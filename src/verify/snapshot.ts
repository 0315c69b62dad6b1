/** Where a history begins when its early commits were pruned. What the snapshot holds is its signer's word. */
import { decode, type Hash, PROTOCOL_VERSION, safeParse } from '../protocol/codec.js';
import type { Commit } from '../protocol/commit.js';
import {
  docsOf,
  openSnapshot,
  type Snapshot,
  snapshotContentSchema,
  snapshotProofSchema,
} from '../protocol/snapshot.js';
import { Blobs } from './blobs.js';
import type { History } from './history.js';
import type { Problems } from './problems.js';

/** A snapshot in the shape of one commit that writes all of its docs, so that the next commit follows it as usual. */
export interface SnapshotCommit extends Commit {
  readonly snapshot: Snapshot;
  /** The acts that earlier commits applied to the main doc. */
  readonly applied: readonly Hash[];
}

export const isSnapshot = (commit: Commit | undefined): commit is SnapshotCommit =>
  commit !== undefined && 'snapshot' in commit;

export function snapshotOf({ snapshot, room }: History): Snapshot | undefined {
  const proof = safeParse(snapshotProofSchema, snapshot).data;
  return proof && openSnapshot(proof, room);
}

/** Undefined, with a problem, if the history's snapshot is forged or damaged. */
export function snapshotCommitOf(history: History, problems: Problems): SnapshotCommit | undefined {
  const snapshot = snapshotOf(history);
  if (snapshot?.head.log !== history.log) {
    problems.at(0)(
      'Attributable',
      'the snapshot that it starts from is malformed, or not signed by a leader of this log',
    );
    return undefined;
  }
  const { head, time, charter, proof } = snapshot;
  const report = problems.at(head.seq);
  const data = new Blobs(history).read(snapshot.data, report);
  const content = data && decode(snapshotContentSchema, data);
  if (!content || content.updates.map(({ doc }) => doc).join() !== docsOf(snapshot).join()) {
    if (data) report('Intact', 'the snapshot that it starts from does not hold its docs');
    return undefined;
  }
  const { leader: by, ...place } = head;
  const { updates, blobs, acts: applied } = content;
  const { room } = history;
  return {
    v: PROTOCOL_VERSION,
    room,
    by,
    ...place,
    time,
    charter,
    updates,
    blobs,
    acts: [],
    signed: proof.signed,
    snapshot,
    applied,
  };
}
