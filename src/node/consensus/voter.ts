/** A voter's answers to the other voters. Whatever it promises is on its disk before it answers. */
import type { Did } from '../../identity/did.js';
import { encode } from '../../protocol/codec.js';
import { blobsOf, type Commit, follows, headOf, openCommit } from '../../protocol/commit.js';
import type { AnswerTo, QueryOf } from '../../protocol/messages.js';
import { type Signed, signOne } from '../../protocol/signed.js';
import type { Vote } from '../../protocol/succession.js';
import { decideVote } from '../../rules/election/voting.js';
import { LEADER_SILENCE_MS, type RaftState } from './raft-state.js';

export function signedVote({ parts: { node, ledger }, log }: RaftState, term: number, candidate: Did): Signed {
  const vote: Vote = { by: node.identity.did, log, term, candidate };
  return signOne(node.identity, 'vote', ledger.room, encode(vote));
}

export async function answerPoll(
  seat: RaftState,
  candidate: Did,
  { term, tip, isTrial }: QueryOf<'poll'>,
): Promise<AnswerTo<'poll'>> {
  const voter = { ballot: seat.ballot, tip: seat.tip, hearsLeader: seat.silenceMs < LEADER_SILENCE_MS };
  const { isGranted, ballot } = decideVote(voter, { candidate, term, tip, isTrial });
  seat.ballot = ballot;
  // The candidate needs time to open its term, or on slow disks each election would be overtaken by the next.
  if (isGranted && !isTrial) seat.hear();
  await seat.parts.node.store.flush();
  return { term: ballot.term, isGranted, vote: isGranted && !isTrial ? signedVote(seat, term, candidate) : undefined };
}

/** Stores commits after `after`, keeping any that it has already, so that a late or repeated request takes nothing away. */
function store(seat: RaftState, { after, published }: QueryOf<'append'>, commits: readonly Commit[]): boolean {
  const { ledger } = seat.parts;
  const { log, voters } = seat;
  let head = ledger.logs.storedAt(log, after.seq);
  if (head?.hash !== after.hash) return false;
  for (const commit of commits) {
    if (!follows(commit, head, voters)) return false;
    if (ledger.logs.storedAt(log, commit.seq)?.hash !== commit.hash) {
      if (!ledger.store(commit)) return false;
      seat.unsynced.add(commit.hash);
    }
    head = headOf(commit);
  }
  ledger.publishStored(log, Math.min(published, head.seq));
  return true;
}

export async function answerAppend(
  seat: RaftState,
  leader: Did,
  request: QueryOf<'append'>,
): Promise<AnswerTo<'append'>> {
  const { node, ledger, exchange, writer, sync } = seat.parts;
  const { term, after, isHeard } = request;
  if (term < seat.ballot.term) return { term: seat.ballot.term, isStored: false };
  seat.see(term);
  // A leader that hears no majority can do nothing, and must not keep the others from replacing it.
  if (isHeard) seat.hear();

  if (ledger.logs.storedAt(seat.log, after.seq)?.hash !== after.hash) await sync.with(leader);
  const commits = request.commits.flatMap((signed) => openCommit(signed, ledger.room) ?? []);
  let isStored = false;
  if (commits.length === request.commits.length && (await exchange.fetchAll(commits.flatMap(blobsOf), [leader]))) {
    await writer.betweenTurns(() => {
      // This node may have voted in a later term meanwhile.
      isStored = seat.ballot.term === term && store(seat, request, commits);
    });
  }
  const written = [...seat.unsynced];
  await node.store.flush();
  for (const hash of written) seat.unsynced.delete(hash);
  return { term: seat.ballot.term, isStored };
}
