/** What a node says about a log that it has pruned, so that nobody waits for it. */
import { type Did, shortDid } from '../../identity/did.js';
import type { Act, Refusal } from '../../protocol/act.js';
import { encode } from '../../protocol/codec.js';
import { outranks } from '../../protocol/commit.js';
import type { AnswerTo, QueryOf } from '../../protocol/messages.js';
import { signOne } from '../../protocol/signed.js';
import type { PrunedLog } from '../../state/logs.js';
import { type Context, isTrusted } from '../context.js';
import type { Room } from '../room-loop.js';

/** For the leader. It has no docs to decide on, so it never writes to the log again. */
export function refusePruned({ identity }: Pick<Context, 'identity'>, room: Room, act: Act): void {
  const refusal: Refusal = {
    code: 'not_found',
    message: `${act.log} has ended, and its leader, ${shortDid(identity.did)}, has pruned it. It can no longer change.`,
  };
  if (act.by === identity.did) {
    room.outbox.settle(act.id, refusal);
    return;
  }
  const note = signOne(identity, 'refusal', room.id, encode({ ...refusal, by: identity.did, act: act.id }));
  room.channel.send(act.by, { type: 'refusals', refusals: [note] });
}

/** For a voter. A bare heartbeat is answered from the head, and anything that would move the log brings it back. */
export async function answerAsPrunedVoter(
  node: Pick<Context, 'identity' | 'settings'>,
  room: Room,
  { head, voters }: PrunedLog,
  query: QueryOf<'append' | 'poll'>,
  from: Did,
): Promise<AnswerTo<'append' | 'poll'> | undefined> {
  if (!voters.includes(from) || !voters.includes(node.identity.did) || !isTrusted(node, voters[0] as Did))
    return undefined;
  const isHeartbeat = query.type === 'append' && query.commits.length === 0 && query.after.hash === head.hash;
  if (isHeartbeat && query.term === head.term) return { term: head.term, isStored: true };
  // A voter that is behind the head cannot bring it back, and must not win either.
  if (query.term < head.term || (query.type === 'poll' && query.tip.seq < head.seq))
    return query.type === 'poll' ? { term: head.term, isGranted: false } : { term: head.term, isStored: false };
  await room.revival.fetch(head.log, from, (tip) => !outranks(head, tip));
  return room.ledger.logs.head(head.log) && room.raftGroups.answer(query, from);
}
