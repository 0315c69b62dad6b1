/** Gives Raft its messages and ticks, and does what it asks. */
import type { Did } from '../../identity/did.js';
import { BOUNDS } from '../../protocol/limits.js';
import type { RaftMessage } from '../../protocol/messages.js';
import type { RaftOutput } from '../consensus/raft.js';
import { bytesOf } from '../consensus/raft-groups.js';
import { ByteBudget } from '../shared/byte-budget.js';
import type { Parts } from './parts.js';
import type { Wiring } from './wiring.js';

/** A voter may need a pruned log back, then its later commits, and then their blobs. */
const FETCHES_PER_RAFT_MESSAGE = 3;

export type Voting = ReturnType<typeof votingOf>;

export function votingOf(parts: Parts, wiring: Wiring) {
  const { room, spawn, ready, signer, ledger, raft, replication, leader, outbox, projections } = parts;
  /** Messages that wait for a fetch: one for each peer and log. */
  const parked = new Set<string>();
  const parkedBytes = new ByteBudget(BOUNDS.waitingCommitBytes);

  function tick(): void {
    for (const [log, role] of raft.tick()) {
      if (!ledger.states.setRole(log, role)) continue;
      leader.reconsider(log);
      if (role === 'leading') outbox.resendTo(signer.did);
      ready.changed.add(log);
    }
  }

  function step(from: Did, message: RaftMessage, fetches: number): void {
    const { log } = message;
    if (message.type === 'append' && !projections.quotas.hasSpace(from, bytesOf(message))) return;
    const { store = [], commit, elected, needs } = raft.step(from, message);
    for (const one of store) ledger.store(one);
    if (commit) wiring.mayCommit(log, commit);
    if (elected) leader.openTerm(log, elected.term, elected.votes);
    if (needs && fetches < FETCHES_PER_RAFT_MESSAGE) spawn(fetchFor(from, message, needs, fetches));
  }

  async function fetchFor(
    from: Did,
    message: RaftMessage,
    needs: NonNullable<RaftOutput['needs']>,
    fetches: number,
  ): Promise<void> {
    const { sync, prunedLogs, blobs } = replication;
    const [key, bytes] = [from + message.log, Math.max(BOUNDS.minCommitBytes, bytesOf(message))];
    if (parked.has(key) || !parkedBytes.hold(from, bytes)) return;
    parked.add(key);
    if (needs === 'commits') await sync.with(from);
    else if (needs === 'pruned log') await prunedLogs.fetch(message.log, from, { isNewer: false });
    else await blobs.fetchAll(needs, [from]);
    parked.delete(key);
    parkedBytes.release(from, bytes);
    room.post('raft', from, message, fetches + 1);
  }

  return { tick, step };
}
