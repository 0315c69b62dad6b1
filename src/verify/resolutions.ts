/** Attributable: a result that is carried over from a superseded branch was accepted there, and that branch is sound. */
import { shortDid } from '../identity/did.js';
import type { Job } from '../job.js';
import type { Commit } from '../protocol/commit.js';
import { SignatureCache } from '../protocol/signed.js';
import { type BundleReader, bundledIn } from '../protocol/superseded.js';
import type { History } from './history.js';
import { open } from './links.js';
import type { Problems } from './problems.js';
import { isSnapshot } from './snapshot.js';

export function bundleReaderOf({ room, blob }: History): BundleReader {
  const cache = new SignatureCache();
  return { blob: ({ cid }) => blob(cid), open: (signed) => open(signed, room, cache) };
}

/** `isSound` checks the log that ends with a superseded branch. */
export function* checkResolutions(
  history: History,
  commits: readonly Commit[],
  problems: Problems,
  isSound: (other: readonly Commit[]) => Job<boolean>,
): Job<void> {
  const reader = bundleReaderOf(history);
  let branch: Commit[] = [];
  for (const commit of commits) {
    branch = commit.resolves === undefined ? branch.concat(bundledIn(commit, reader)) : [];
    const carried = commit.acts.filter(({ regrant }) => regrant !== undefined);
    if (carried.length === 0) continue;
    const partedAt = Math.min(commit.seq, branch[0]?.seq ?? 0);
    // A branch that parted before the snapshot cannot be rebuilt, so its signed commits are all that there is to check.
    const isPruned = isSnapshot(commits[0]) && partedAt <= commits[0].seq;
    const shared = commits.filter(({ seq }) => seq < partedAt);
    const isBacked = branch.length > 0 && (isPruned || (yield* isSound([...shared, ...branch])));
    const accepted = new Set(branch.flatMap(({ acts }) => acts.flatMap(({ id, refused }) => (refused ? [] : id))));
    for (const { id, by, intent } of carried) {
      if (isBacked && accepted.has(id) && (intent.type === 'submit' || intent.type === 'review')) continue;
      const step = typeof intent.step === 'string' ? intent.step : undefined;
      const fault = `an act by ${shortDid(by)} was carried over, but no sound branch accepted it as a result`;
      problems.at(commit.seq)('Attributable', fault, step);
    }
  }
}
