import type { Signed } from '../../protocol/signed.js';
import { majorityOf } from '../../protocol/succession.js';
import { LEADER_SILENCE_MS, type RaftState } from './raft-state.js';
import { signedVote } from './voter.js';

/** The votes of others that make a majority with this node's own, as soon as there are enough. A trial has none to show. */
function poll(seat: RaftState, term: number, isTrial: boolean): Promise<Signed[] | undefined> {
  const { log, tip } = seat;
  const votes: Signed[] = [];
  let needed = majorityOf(seat.voters.length) - 1;
  return new Promise((resolve) => {
    const answers = seat.othersInReach.map(async (voter) => {
      const answer = await seat.parts.channel.ask(voter, {
        type: 'poll',
        log,
        term,
        tip: { term: tip.term, seq: tip.seq },
        isTrial,
      });
      if (answer && !answer.isGranted) seat.see(answer.term);
      if (answer?.vote) votes.push(answer.vote);
      if (answer?.isGranted && --needed === 0) resolve([...votes]);
    });
    Promise.allSettled(answers).then(() => resolve(undefined));
  });
}

/** Stands for the next term, after a trial shows that it could win. If it does, it stores the commit that opens the term. */
export async function campaign(seat: RaftState): Promise<void> {
  const { node, writer } = seat.parts;
  const { did } = node.identity;
  const term = seat.ballot.term + 1;
  if (!(await poll(seat, term, true)) || seat.ballot.term >= term || seat.silenceMs < LEADER_SILENCE_MS) return;

  seat.ballot = { term, votedFor: did };
  await node.store.flush();
  const votes = await poll(seat, term, false);
  if (!votes) return;
  seat.hear();
  await writer.write((batch) => {
    if (seat.ballot.term === term && seat.tip.term < term)
      batch.openTerm(seat.log, term, [...votes, signedVote(seat, term, did)]);
  });
}
