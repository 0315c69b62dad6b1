import { SocietyError } from '../../../errors.js';
import { type Did, shortDid } from '../../../identity/did.js';
import type { Abandoned } from '../../../operations/abandon.js';
import { type LogId, MAIN_DOC, parseDocId } from '../../../protocol/ids.js';
import { isEntitled } from '../../../rules/abandonment.js';
import type { ChainDoc, MissionDoc } from '../../../state/doc.js';
import { isMajorityInReach } from '../../../views/chain.js';
import type { Room } from '../../room.js';
import { TOPICS } from '../../shared/watch.js';
import { type Calls, requireFound, type Service, untilRecovered } from '../service.js';
import { catchUp } from '../work/open-steps.js';

/** A leader is away for a moment whenever its connection is replaced, and an abandonment cannot be undone. */
const RECONNECT_WAIT_MS = 3_000;

function stateIn({ ledger }: Room, id: string): ChainDoc['state'] | MissionDoc['state'] | undefined {
  return (ledger.mission(id) ?? ledger.chain(id))?.state;
}

function findRoom({ rooms }: Service, id: string): Room | undefined {
  return rooms.all.find((room) => stateIn(room, id));
}

function endOf(room: Room, log: LogId): Abandoned {
  const { ledger } = room;
  const { status, reason } = ledger.mission(log)?.state.course.ending ?? ledger.summaries.get(log) ?? {};
  const forRoom = ledger.abandonments.of(log)?.isForRoom ?? false;
  return { id: log, status: status as Abandoned['status'], reason, forRoom };
}

/** For whom `abandon` would end it now, if it would. */
export function abandonableFor({ self }: Service, room: Room, log: LogId): 'room' | 'self' | undefined {
  const state = stateIn(room, log);
  if (!state || state.finished || isMajorityInReach(room, log)) return undefined;
  return isEntitled(room.standing, self.did, state.charter.approvers) ? 'room' : 'self';
}

function refuseIfInReach(room: Room, log: LogId, kind: 'chain' | 'mission'): void {
  if (!isMajorityInReach(room, log)) return;
  const leader = room.ledger.leaderOf(log) as Did;
  const who = room.presence.isLive(leader)
    ? `Its leader, ${shortDid(leader)}, is in reach`
    : 'Most of its voters are in reach, and will elect a leader';
  const remedy =
    kind === 'chain'
      ? 'can cancel it, with "society-node chain cancel" or cancelChain'
      : 'can cancel its work, with "society-node mission complete" or completeMission';
  throw new SocietyError('invalid_state', `${log} cannot be abandoned. ${who}. The leader or an approver ${remedy}.`);
}

export const abandonCalls = {
  async abandon(node, { id, reason }, { signal }) {
    const parsed = parseDocId(id);
    if (parsed && parsed.name !== MAIN_DOC)
      throw new SocietyError('invalid_input', `${id} is a cycle, and goes with its mission. Abandon ${parsed.log}.`);
    const kind = id.startsWith('mission_') ? 'mission' : 'chain';
    const room = await requireFound(node, kind, id, findRoom);
    const log = id as LogId;
    // A node that has only just started has heard from nobody, which does not make the leader absent.
    await untilRecovered(node, room);
    await catchUp(node.clock, [room]);
    await node.watch.until(TOPICS.members, () => isMajorityInReach(room, log) || undefined, {
      timeoutMs: RECONNECT_WAIT_MS,
      signal,
    });

    const state = stateIn(await requireFound(node, kind, id, findRoom), id);
    const for_room = isEntitled(room.standing, node.self.did, state?.charter.approvers ?? []);
    if (state?.finished) {
      if (!state.abandonment) throw new SocietyError('invalid_state', `${id} has already ended.`);
      if (!state.isAbandoned || state.abandonment.isForRoom || !for_room) return endOf(room, log);
    }
    refuseIfInReach(room, log, kind);
    const value = { for_room, reason, at: Math.floor(node.clock.now()) };
    await room.submit('contribute', () => [{ table: 'abandonments', key: log, value }]);
    return endOf(room, log);
  },
} satisfies Partial<Calls>;
