/** The checker. It shares no code with the rules, so that a mistake in them is not repeated here. */
import { shortDid } from '../identity/did.js';
import type { Hash } from '../protocol/codec.js';
import type { Charter, Commit } from '../protocol/commit.js';
import { MAIN_DOC } from '../protocol/ids.js';
import { attachmentsOfCommit, Blobs } from './blobs.js';
import { ChainChecker } from './chain-checker.js';
import type { History, Verification } from './history.js';
import { checkForks, linkedCommits } from './links.js';
import { Problems } from './problems.js';

function checkAppliedOnce(commits: readonly Commit[], problems: Problems): void {
  const appliedIn = new Map<Hash, number>();
  for (const { seq, acts } of commits) {
    for (const { id, by, intent, refused } of acts) {
      if (refused) continue;
      const first = appliedIn.get(id);
      const step = typeof intent.step === 'string' ? intent.step : undefined;
      if (first === undefined) appliedIn.set(id, seq);
      else problems.at(seq)('Attributable', `an act by ${shortDid(by)} was applied again, after commit ${first}`, step);
    }
  }
}

function checkChainLog(commits: readonly Commit[], charter: Charter, blobs: Blobs, problems: Problems): void {
  const checker = new ChainChecker(MAIN_DOC, charter, blobs);
  for (const commit of commits) {
    const report = problems.at(commit.seq);
    for (const blob of attachmentsOfCommit(commit)) blobs.check(blob, report);
    const stray = [...commit.updates, ...commit.acts].find(({ doc }) => doc !== MAIN_DOC);
    if (stray) report('Intact', `it names the doc "${stray.doc}", which a chain's log does not have`);
    if (!checker.check(commit, report)) return;
  }
}

/** Never throws, whatever the history holds. */
export function verifyHistory(history: History): Verification {
  const problems = new Problems();
  const commits = linkedCommits(history, problems);
  checkForks(history, commits, problems);
  checkAppliedOnce(commits, problems);
  const charter = commits[0]?.charter;
  if (charter?.kind === 'chain') checkChainLog(commits, charter, new Blobs(history), problems);
  return problems.verification;
}
