/** The inputs that begin and end the wait after a restore or a repair. */
import type { Did } from '../../identity/did.js';
import { gapWarning } from '../../views/restored.js';
import type { Inputs } from '../room.js';
import { randomHex } from '../shared/random.js';
import type { Parts } from './parts.js';
import type { Wiring } from './wiring.js';

export function recoveryInputs(
  parts: Parts,
  wiring: Wiring,
): Pick<Inputs, 'hold' | 'recover' | 'settleGaps' | 'synced'> {
  const { host, room, ready, signer, ledger, membership, raft, replication, leader, outbox } = parts;
  let hasWarnedOfGaps = false;

  /** The node's own agents were restored with it, so they count only in a room that has nobody else. */
  function mayConfirm(peer: Did): boolean {
    const isLocal = (agent: Did): boolean => agent === signer.did || host.localAgents?.has(agent) === true;
    return !isLocal(peer) || [...membership.known().keys()].every(isLocal);
  }

  function confirmRestore(): void {
    if (ledger.isHeld) return;
    ledger.restore.set(undefined);
    ready.mustSync = true;
    wiring.recovered();
  }

  return {
    hold: (isHeld) => {
      const { restore } = ledger;
      restore.isHeld = isHeld;
      restore.set(randomHex(host.entropy, 6));
      raft.stop();
      wiring.joinAllVoters();
      for (const { by } of room.presence.members()) outbox.resendTo(by);
      wiring.recovered();
    },
    recover: () => {
      raft.recoverAlone();
      ledger.states.forked.clear();
      if (!ledger.isHeld) ledger.gaps.giveUp();
      confirmRestore();
    },
    settleGaps: () => {
      if (ledger.gaps.settle()) wiring.recovered();
      if (hasWarnedOfGaps) return;
      hasWarnedOfGaps = true;
      for (const gap of ledger.gaps.all) {
        const { message, remedy } = gapWarning(gap, ledger.logs);
        ready.notice('warning', `${message} ${remedy}`);
      }
    },
    synced: (peer, outcome) => {
      if (outcome === 'unanswered') return;
      const { members } = membership;
      replication.synced();
      if (ledger.logs.mayHaveForks) parts.spawn(replication.forks.offerEvidence(peer));
      if (ledger.gaps.all.length > 0)
        parts.spawn(replication.replicator.adoptOrphans(peer).then(() => room.post('settleGaps')));
      if (outcome === 'caught up' && ledger.isRestored && mayConfirm(peer)) confirmRestore();
      if (members.enrolment(ledger.agent(signer.did)?.state).length > 0)
        void leader.agentLog.write((draft) => members.enrolment(draft));
    },
  };
}
