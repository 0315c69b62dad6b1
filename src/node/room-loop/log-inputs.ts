/** The inputs that change what a log holds: other leaders' commits, forks, removals and pruning. */
import { type Branch, blobsOf, type Commit, compareLeaders, type Head, headOf } from '../../protocol/commit.js';
import { isNewsAt } from '../../protocol/ending.js';
import type { LogId } from '../../protocol/ids.js';
import { sizeOf } from '../../protocol/signed.js';
import { chooseBranch } from '../leader/resolution.js';
import { logsInUse } from '../log/candidates.js';
import { retractEnding, showEnding } from '../log/missed-endings.js';
import type { Inputs } from '../room.js';
import type { Parts } from './parts.js';
import type { Wiring } from './wiring.js';

export function logInputs(parts: Parts, wiring: Wiring) {
  const { host, spawn, ready, signer, ledger, sweeper, compactor, raft, replication, leader, outbox, projections } =
    parts;

  /** Returns whether all of the branch could be applied. */
  function switchTo(branch: Branch): boolean {
    const [{ log, seq }] = branch;
    if (branch.some((commit) => ledger.blobsMissingFor(commit).length > 0)) return false;
    compactor.rewind(log, seq);
    raft.stop([log]);
    for (const commit of branch) ledger.logs.forgetFork(commit);
    const isWhole = branch.every((commit) => wiring.append(commit));
    ledger.states.forked.delete(log);
    wiring.rebuilt(log);
    return isWhole;
  }

  function cut(log: LogId, seq: number | undefined): void {
    if (seq === undefined) return;
    compactor.rewind(log, seq);
    raft.stop([log]);
    ledger.states.forked.delete(log);
    wiring.rebuilt(log);
    wiring.joinVoters(log);
  }

  function holdLog(log: LogId, isHeld: boolean): void {
    if (ledger.states.forked.has(log) === isHeld) return;
    ledger.states.forked[isHeld ? 'add' : 'delete'](log);
    if (!isHeld) wiring.recovered();
  }

  return {
    // Another leader's commit is on that leader's disk already, so it is applied without waiting for this one.
    append: (commits) => {
      const blocked = new Set<LogId>();
      return commits.filter((commit) => {
        if (ledger.cuts.excludes(commit)) return false;
        cut(commit.log, ledger.cuts.doubtedBy(commit));
        if (blocked.has(commit.log) || !ledger.isNext(commit) || ledger.blobsMissingFor(commit).length > 0)
          return blocked.add(commit.log);
        if (projections.quotas.admits(commit, [])) wiring.append(commit);
        return false;
      });
    },
    cut: (logs) => {
      for (const log of logs) {
        if (retractEnding(ledger, log)) wiring.rebuilt(log);
        cut(log, ledger.cuts.firstExcluded(log));
      }
    },
    meetBranch: (branch) => {
      const [first] = branch;
      const last = branch.at(-1) as Commit;
      // This node may have taken the fork's resolution while the branch was being fetched.
      if (!ledger.branches.isRivalBranch(branch) || ledger.hasSuperseded(last)) return false;
      if (ledger.branches.isSupersededBy(branch)) return switchTo(branch);
      projections.quotas.noteFork(first);
      // A leader that has been replaced on the other branch stops writing, and waits for its successor.
      const isReplaced = compareLeaders(headOf(last), ledger.logs.tip(first.log) as Head) > 0;
      if (isReplaced) holdLog(first.log, true);
      return false;
    },
    holdLog,
    resolveFork: (rival, holders) => {
      const [{ log }] = rival;
      if (!ledger.branches.isRivalBranch(rival)) return;
      if (ledger.branches.isSupersededBy(rival)) return void switchTo(rival);
      if (ledger.isHeld || ledger.stateOf(log) === 'unsupported') return;
      // Voters on the other branch cannot store these, so they would wait for a majority for ever.
      if (ledger.logs.tip(log)?.leader === signer.did)
        for (const commit of ledger.logs.tails.of(log)) if (!wiring.append(commit)) return;
      const choice = chooseBranch(ledger, signer.did, rival, holders);
      if (!choice || (!choice.keepsOwn && !switchTo(rival))) return;
      raft.stop([log]);
      for (const staged of leader.resolve(choice.lost))
        if (wiring.stage(staged)) wiring.mayCommit(log, { upTo: staged.commit.seq, asLeader: true });
    },
    prune: (candidates, sources, dryRun) => {
      const inUse = logsInUse(ledger, signer, outbox.unanswered, sources);
      ready.mustSync = true;
      return candidates.map((candidate) => {
        const { head } = candidate;
        const isUnchanged = ledger.logs.head(head.log)?.hash === head.hash;
        const reason = isUnchanged ? inUse.get(head.log) : 'it has just changed';
        if (reason || dryRun) return [head.log, reason];
        compactor.prune(candidate, Math.floor(host.clock.now()));
        return [head.log, undefined];
      });
    },
    snapshot: (log, seq) => spawn(replication.snapshots.obtain(log, seq)),
    compact: (log, seq) => compactor.compact(log, seq),
    adopt: (snapshot, data, isStillWanted) => {
      const { log } = snapshot.head;
      if (['quarantined', 'pruned'].includes(ledger.stateOf(log)) || !isStillWanted()) return false;
      if (ledger.branches.isRival(snapshot.head))
        ready.notice(
          'warning',
          `${log} forked before commits that a member has pruned. This node has taken that member's branch.`,
        );
      compactor.adopt(snapshot, data);
      ledger.states.forked.delete(log);
      raft.stop([log]);
      wiring.joinVoters(log);
      wiring.changedLeader(log);
      wiring.rebuilt(log);
      return true;
    },
    missedEnding: (ending) => {
      const { logs, cuts } = ledger;
      const head = logs.head(ending.log);
      const hasEnded = ledger.doc(ending.log)?.state.finished ?? true;
      if (!head || hasEnded || !isNewsAt(ending, head) || !cuts.believes(ending)) return;
      if (ledger.branches.hasSupersededEnding(ending)) return;
      for (const edit of showEnding(ledger, ending)) {
        projections.announce(edit);
        ready.changed.add(edit.doc.id);
      }
      wiring.rebuilt(ending.log);
    },
    unprune: (commits, blobs, prunedHead) => {
      const [{ log }] = commits;
      if (ledger.logs.pruned(log)?.head.hash !== prunedHead || !blobs.every((blob) => ledger.blobs.has(blob))) return;
      sweeper.dropCommitsOf(log);
      const known = ledger.unprune(log, commits);
      for (const commit of known) projections.quotas.charge(commit.by, blobsOf(commit), sizeOf(commit.signed));
      if (ledger.quarantined.has(log)) return wiring.quarantined(commits[known.length] as Commit);
      commits.slice(known.length).every((commit) => wiring.append(commit));
      wiring.rebuilt(log);
    },
  } satisfies Partial<Inputs>;
}
