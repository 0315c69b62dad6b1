import { attachmentsOfCommit, Blobs } from './blobs.js';
import type { History, Verification } from './history.js';
import { checkForks, linkedCommits } from './links.js';
import { Problems } from './problems.js';

export function verifyHistory(history: History): Verification {
  const problems = new Problems();
  const commits = linkedCommits(history, problems);
  checkForks(history, commits, problems);
  const blobs = new Blobs(history);
  for (const commit of commits)
    for (const blob of attachmentsOfCommit(commit)) blobs.check(blob, problems.at(commit.seq));
  return problems.verification;
}
