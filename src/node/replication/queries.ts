/** Hands each query from a member to the part of the room that answers it. */
import type { Did } from '../../identity/did.js';
import type { Query, QueryOf } from '../../protocol/messages.js';
import { sizeOf } from '../../protocol/signed.js';
import { answerAsPrunedVoter } from '../consensus/pruned-voter.js';
import type { Context } from '../context.js';
import type { Room } from '../room-loop.js';
import { answerHold } from '../service/handover.js';

function answerAsVoter(node: Context, room: Room, query: QueryOf<'append' | 'poll'>, from: Did): unknown {
  const { logs } = room.ledger;
  const pruned = !logs.head(query.log) && logs.pruned(query.log);
  return pruned ? answerAsPrunedVoter(node, room, pruned, query, from) : room.raftGroups.answer(query, from);
}

/** `from` is authenticated only if `isDirect`. */
export function answerQuery(node: Context, room: Room, query: Query, from: Did, isDirect: boolean): unknown {
  switch (query.type) {
    case 'append': {
      const bytes = query.commits.reduce((sum, commit) => sum + sizeOf(commit), 0);
      return isDirect && room.quotas.hasSpace(from, bytes) ? answerAsVoter(node, room, query, from) : undefined;
    }
    case 'poll':
      return isDirect ? answerAsVoter(node, room, query, from) : undefined;
    case 'hold':
      return answerHold(node, room, query, from);
    case 'roll':
      return room.membership.keyring.roll;
    default:
      return room.sync.answer(query);
  }
}
