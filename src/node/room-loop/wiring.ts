/** What one part's output means for the others, beginning with a commit. */
import type { Did } from '../../identity/did.js';
import type { Commit } from '../../protocol/commit.js';
import { agentLogId, type LogId } from '../../protocol/ids.js';
import { hasDeputies } from '../../protocol/succession.js';
import { agentEdit, chainEdit, missionEdit } from '../../state/doc.js';
import { rewriteOfLostRecords } from '../../state/lost-contributions.js';
import type { Staged } from '../leader/batch.js';
import { retractEnding } from '../log/missed-endings.js';
import type { MemberChange } from '../membership/membership.js';
import type { TracedRoom } from '../ports/tracer.js';
import { TOPICS } from '../shared/watch.js';
import type { Parts } from './parts.js';

const EVICT_AFTER_MS = 1_000;

export type Wiring = ReturnType<typeof wire>;

export function wire(parts: Parts) {
  const { host, room, spawn, ready, signer, ledger, membership } = parts;
  const { raft, replication, leader, outbox, attempts, projections, eviction } = parts;
  /** How far each log may be committed once this iteration has synced, and whether the room must be told. */
  const committable = new Map<LogId, { upTo: number; asLeader: boolean }>();
  const traced: TracedRoom = {
    id: room.id,
    summaryOf: (chain) => ledger.summaries.get(chain),
    names: () => new Map(room.directory.names()).set(host.self.did, host.self.name),
  };

  function stage({ commit, edits }: Staged): boolean {
    const isStaged = ledger.stage(commit, edits);
    if (isStaged) ready.mustSync = true;
    else quarantined(commit);
    return isStaged;
  }

  function mayCommit(log: LogId, commit: { upTo: number; asLeader: boolean }): void {
    if (commit.upTo > (committable.get(log)?.upTo ?? -1)) committable.set(log, commit);
  }

  /** The stored commits that are now safe: they are on this disk, and on a majority's if the log has deputies. */
  function takeCommittable(): Commit[] {
    const safe = [...committable].map(([log, { upTo, asLeader }]) => ({
      commits: ledger.logs.tails.of(log).filter(({ seq }) => seq <= upTo),
      asLeader,
    }));
    committable.clear();
    replication.broadcaster.add(safe.flatMap(({ commits, asLeader }) => (asLeader ? commits : [])));
    return safe.flatMap(({ commits }) => commits);
  }

  /** Commits the next commit of a log. Returns false if it could not be applied, which quarantines the log. */
  function append(commit: Commit): boolean {
    const { log } = commit;
    if (ledger.quarantined.has(log) || ledger.cuts.excludes(commit)) return false;
    const trace = host.tracer?.applying(traced, ledger.editsOf(commit));
    const applied = ledger.append(commit);
    if (!applied) {
      quarantined(commit);
      return false;
    }
    projections.apply(applied);
    trace?.();
    outbox.committed(commit);
    joinVoters(log);
    leader.applied(applied);
    for (const edit of applied.edits) {
      const [chain, agent] = [chainEdit(edit), agentEdit(edit)];
      if (chain) attempts.edited(chain.doc, chain.changes);
      const mission = missionEdit(edit);
      if (mission?.changes.some(({ table }) => table === 'updates') && ledger.abandonments.isNamed(log))
        refreshAbandonments([log]);
      if (mission?.doc.state.finished) for (const id of mission.doc.state.waitingChains) ready.changed.add(id);
      if (!applied.isOwn && agent?.changes.some(({ table, value }) => table === 'queue' && value))
        replication.queuedBlobs.reconsider();
      if (agent && log === leader.agentLog.log) outbox.queued(agent.changes);
      const abandonments = agent?.changes.flatMap(({ table, key }) => (table === 'abandonments' ? key : []));
      if (abandonments?.length) refreshAbandonments(abandonments);
      ready.changed.add(edit.doc.id).add(TOPICS.openSteps);
    }
    if (commit.charter) ready.changed.add(log);
    if (log === leader.agentLog.log && !applied.isOwn) outbox.reconcileQueue();
    if ((commit.resolves !== undefined || !ledger.cuts.isEmpty) && retractEnding(ledger, log)) rebuilt(log);
    if (commit.resolves !== undefined) reconsiderAll(log);
    if (commit.successor || commit.votes || commit.resolves !== undefined) changedLeader(log);
    eviction.within(EVICT_AFTER_MS);
    return true;
  }

  function quarantined(commit: Commit): void {
    projections.quotas.quarantined(commit);
    rebuilt(commit.log);
  }

  /** A log's docs were rebuilt, so whatever any part knew of them may no longer hold. */
  function rebuilt(log: LogId): void {
    refreshAbandonments();
    projections.rebuilt(log);
    replication.queuedBlobs.reconsider();
    leader.reconsider(log);
    reconsiderAll(log);
  }

  function changedLeader(log: LogId): void {
    const successor = ledger.leaderOf(log) as Did;
    leader.reconsider(log);
    outbox.resendTo(successor);
    ready.changed.add(log).add(TOPICS.openSteps);
  }

  function reconsiderAll(log: LogId): void {
    if (log === leader.agentLog.log) {
      outbox.reconcileQueue();
      const rewrite = rewriteOfLostRecords(host.store, room.id);
      if (rewrite) void leader.agentLog.write(rewrite);
    }
    attempts.reconsider();
    eviction.within(EVICT_AFTER_MS);
    ready.changed.add(log);
  }

  function recovered(): void {
    leader.reconsider();
    outbox.resendTo(signer.did);
    for (const { id } of ledger.liveDocs()) ready.changed.add(id);
    for (const { head } of ledger.parked.all()) ready.changed.add(head.log);
    ready.changed.add(TOPICS.recovery).add(TOPICS.openSteps);
  }

  function refreshAbandonments(keys?: readonly string[]): void {
    const docs = ledger.abandonments.refresh(keys);
    if (docs.length === 0) return;
    projections.abandoned(docs);
    for (const { id, log } of docs) {
      outbox.resendTo(ledger.leaderOf(log) as Did);
      ready.changed.add(id).add(TOPICS.openSteps);
    }
    attempts.reconsider();
    eviction.within(EVICT_AFTER_MS);
  }

  function joinVoters(log: LogId): void {
    const voters = ledger.logs.voters(log);
    if (!hasDeputies(voters) || !room.self.trusts(voters[0] as Did)) return;
    raft.wake(log);
    membership.contacts.follow(voters);
  }

  function joinAllVoters(): void {
    const live = [...ledger.liveDocs()].map(({ log }) => log);
    const parked = [...ledger.parked.all()].map(({ head }) => head.log);
    for (const log of new Set([...live, ...parked, ...ledger.logs.tails.logs])) joinVoters(log);
  }

  function takeMemberChanges(): void {
    for (const change of membership.changes.splice(0)) memberChanged(change);
  }

  function memberChanged(change: MemberChange): void {
    const { id: room_id } = room;
    if (change.type === 'connected') {
      spawn(replication.sync.with(change.peer));
      replication.queuedBlobs.reconsider();
      return;
    }
    if (change.type === 'amended') {
      amended();
      return;
    }
    if (change.type === 'rekeyed') {
      host.secrets.add(change.key.secret, host.closing);
      ready.events.push({ type: 'room', room_id, name: change.key.name, status: 'rekeyed' });
      return;
    }
    const { type, beat } = change;
    if (type === 'left') leader.left(beat.by);
    else leader.heard(beat);
    if (type === 'beat') return;
    outbox.resendTo(beat.by);
    ready.changed.add(TOPICS.members).add(TOPICS.openSteps);
    if (beat.by !== signer.did)
      ready.events.push({ type: 'peer', room_id, did: beat.by, name: beat.name, status: type });
  }

  function amended(): void {
    const { standing } = room;
    ledger.cuts.follow(standing);
    spawn(enforceCuts());
    refreshAbandonments();
    // A replacement may have made a key trusted, an approver or one of a team.
    for (const agent of standing.named) projections.knowledge.rebuilt(agentLogId(room.id, agent));
    joinAllVoters();
    leader.membersChanged();
    ready.changed.add(TOPICS.members).add(TOPICS.openSteps);
  }

  function evict(): void {
    // Outcomes are read from docs in memory, so they are saved first.
    host.reputation.save();
    const { parked, needsAnotherPass } = ledger.evict();
    for (const chain of parked) leader.adoptParked(chain);
    if (needsAnotherPass) eviction.within(EVICT_AFTER_MS);
  }

  async function enforceCuts(): Promise<void> {
    const { cuts } = ledger;
    if (!cuts.isEmpty) await room.submit('cut', await cuts.affected());
  }

  return {
    ...{ stage, mayCommit, takeCommittable, append, quarantined, rebuilt, changedLeader, reconsiderAll, recovered },
    ...{ joinVoters, joinAllVoters, takeMemberChanges, enforceCuts, evict },
  };
}
