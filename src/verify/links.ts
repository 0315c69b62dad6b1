/** Whether a history is one unbroken line of signed commits. */

import { shortDid } from '../identity/did.js';
import type { Job } from '../job.js';
import { type Hash, safeParse } from '../protocol/codec.js';
import { type Commit, follows, headOf, openCommit } from '../protocol/commit.js';
import { SignatureCache, type Signed, signedSchema } from '../protocol/signed.js';
import type { History } from './history.js';
import type { Problems } from './problems.js';
import { snapshotCommitOf } from './snapshot.js';

export function open(signed: Signed, room: string, cache?: SignatureCache): Commit | undefined {
  return safeParse(signedSchema, signed).data ? openCommit(signed, room, cache) : undefined;
}

/** The commits up to the first that is forged or out of place. What comes after that proves nothing. */
export function* linkedCommits(history: History, problems: Problems): Job<Commit[]> {
  const { room, log, commits, snapshot } = history;
  const base = snapshot && snapshotCommitOf(history, problems);
  if (snapshot && !base) return [];
  const linked: Commit[] = base ? [base] : [];
  const cache = new SignatureCache();
  if (commits.length === 0 && !base) problems.at(0)('Intact', 'the history is empty');
  for (const [at, signed] of commits.entries()) {
    yield;
    const report = problems.at((base?.seq ?? -1) + 1 + at);
    const commit = open(signed, room, cache);
    const last = linked.at(-1);
    if (!commit) {
      report('Attributable', 'it, or an act in it, is malformed or not signed by whom it names for this room and log');
    } else if (commit.log !== log) {
      report('Intact', `it belongs to another log, ${commit.log}`);
    } else if (follows(commit, last && headOf(last), linked[0]?.charter?.voters ?? [])) {
      linked.push(commit);
      continue;
    } else if (last && commit.by !== headOf(last).leader) {
      report('Attributable', `it is signed by ${shortDid(commit.by)}, who does not lead the log`);
    } else {
      report('Intact', 'the link to the commit before is broken: one is missing, replaced or out of order');
    }
    break;
  }
  return linked;
}

/** Two commits that the leader signed for one place in the log are a fork, whichever branch was kept. */
export function checkForks({ room, log, forks }: History, kept: readonly Commit[], problems: Problems): void {
  const leaders = new Set([
    ...kept.flatMap((commit) => [commit.by, headOf(commit).leader]),
    ...(kept[0]?.charter?.voters ?? []),
  ]);
  const dropped = new Map<Hash, Commit>();
  const start = kept[0]?.seq ?? 0;
  for (const signed of forks) {
    const commit = open(signed, room);
    if (commit?.log === log && commit.seq < start) continue;
    const rival = commit && kept[Math.min(commit.seq - start, kept.length - 1)];
    if (commit?.log !== log || !rival || !leaders.has(commit.by)) {
      problems.at(commit?.seq ?? 0)('Intact', "the evidence of a fork is not a commit by this log's leader");
    } else if (commit.hash !== rival.hash) {
      dropped.set(commit.hash, commit);
    }
  }
  for (const { seq, hash, prev } of dropped.values()) {
    if (prev && dropped.has(prev)) continue;
    const rival = kept[seq - start];
    if (rival)
      problems.at(seq)('Final', `the log forked: its leader signed both ${rival.hash} (kept) and ${hash} (dropped)`);
    else problems.at(seq)('Intact', `the history is cut short: its leader also signed ${hash}`);
  }
}
