/** The checker. It shares no code with the rules, so that a mistake in them is not repeated here. */

import { shortDid } from '../identity/did.js';
import { atOnce, type Job } from '../job.js';
import { type Hash, hashOfParts } from '../protocol/codec.js';
import { type Charter, type Commit, requirementsOf } from '../protocol/commit.js';
import { FEATURES, missingFeatures, namedFeatures } from '../protocol/features.js';
import { MAIN_DOC } from '../protocol/ids.js';
import { attachmentsOfCommit, Blobs } from './blobs.js';
import { ChainChecker } from './chain-checker.js';
import { docsNamedBy, type History, type Verification } from './history.js';
import { checkForks, linkedCommits, open } from './links.js';
import { MissionChecker } from './mission/checker.js';
import { Problems, type Report } from './problems.js';
import { bundleReaderOf, checkResolutions } from './resolutions.js';
import { isSnapshot, snapshotOf } from './snapshot.js';
import { Successors } from './successors.js';
import { SupersededUsage } from './superseded-usage.js';

function* checkAppliedOnce(commits: readonly Commit[], problems: Problems): Job<void> {
  const [first] = commits;
  const appliedIn = new Map<Hash, number>(isSnapshot(first) ? first.applied.map((id) => [id, first.seq]) : []);
  for (const { seq, acts } of commits) {
    yield;
    for (const { id, by, intent, refused } of acts) {
      if (refused) continue;
      const earlier = appliedIn.get(id);
      const step = typeof intent.step === 'string' ? intent.step : undefined;
      if (earlier === undefined) appliedIn.set(id, seq);
      else
        problems.at(seq)('Attributable', `an act by ${shortDid(by)} was applied again, after commit ${earlier}`, step);
    }
  }
}

/** It is given each commit in turn, and returns false once the log is too damaged to check any further. */
type LogCheck = (commit: Commit, report: Report) => boolean;

function logCheckOf(charter: Charter, blobs: Blobs, successors: Successors, superseded: SupersededUsage): LogCheck {
  if (charter.kind === 'mission') {
    const mission = new MissionChecker(charter, blobs, successors);
    return (commit, report) => {
      if (!mission.check(commit, report)) return false;
      superseded.check(commit, mission.supersededUsage, report);
      return true;
    };
  }
  const chain = new ChainChecker(MAIN_DOC, charter, blobs, successors);
  return (commit, report) => {
    const stray = [...docsNamedBy(commit)].find((doc) => doc !== MAIN_DOC);
    if (stray) report('Intact', `it names the doc "${stray}", which a chain's log does not have`);
    if (!chain.check(commit, report)) return false;
    superseded.check(commit, chain.doc.supersededUsage, report);
    return true;
  };
}

function* checkDocs(commits: readonly Commit[], charter: Charter, history: History, problems: Problems): Job<void> {
  const blobs = new Blobs(history);
  const successors = new Successors();
  const check = logCheckOf(charter, blobs, successors, new SupersededUsage(bundleReaderOf(history)));
  for (const commit of commits) {
    const report = problems.at(commit.seq);
    successors.follow(commit, report);
    for (const blob of attachmentsOfCommit(commit)) {
      blobs.check(blob, report);
      yield;
    }
    if (!check(commit, report)) return;
    yield;
  }
}

/** Only the log's own first commit is believed, since its hash is the log's ID. */
function requiredFeatures({ commits, snapshot, room, log }: History): string[] {
  const [signed] = snapshot?.lineage ?? commits;
  const first = signed && open(signed, room);
  return first?.charter && first.log === log ? requirementsOf(first.charter) : [];
}

/** Branches can supersede each other in turn, so `soundBranches` keeps each from being checked twice. */
function* checkLog(history: History, problems: Problems, soundBranches: Map<Hash, boolean>): Job<void> {
  const commits = yield* linkedCommits(history, problems);
  checkForks(history, commits, problems);
  yield* checkAppliedOnce(commits, problems);
  yield* checkResolutions(history, commits, problems, function* (other) {
    const key = hashOfParts(other.map(({ hash }) => hash));
    if (!soundBranches.has(key)) {
      const found = new Problems();
      const signed = other.flatMap((commit) => (isSnapshot(commit) ? [] : commit.signed));
      yield* checkLog({ ...history, commits: signed, forks: [] }, found, soundBranches);
      soundBranches.set(key, found.verification.ok);
    }
    return soundBranches.get(key) === true;
  });
  const charter = commits[0]?.charter;
  if (charter && charter.kind !== 'agent') yield* checkDocs(commits, charter, history, problems);
}

/** Never throws, whatever the history holds. */
export function* verifying(history: History, features: readonly string[] = Object.keys(FEATURES)): Job<Verification> {
  const problems = new Problems();
  const missing = missingFeatures(requiredFeatures(history), features);
  if (missing.length > 0) {
    problems.at(0)('Unchecked', `the log requires ${namedFeatures(missing)}, which this release lacks`);
    return problems.verification;
  }
  yield* checkLog(history, problems, new Map());
  const snapshot = snapshotOf(history);
  if (!snapshot) return problems.verification;
  const { head, cycle, by } = snapshot;
  return { ...problems.verification, from: { commit: head.seq + 1, cycle, signed_by: by } };
}

export const verifyHistory = (history: History): Verification => atOnce(verifying(history));
