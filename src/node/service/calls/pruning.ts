import { SocietyError } from '../../../errors.js';
import { DEFAULT_PRUNE_AGE_MS, type PruneReport } from '../../../operations/pruning.js';
import { cycleOf, type DocId, kindOf, type LogId } from '../../../protocol/ids.js';
import type { Room } from '../../room.js';
import type { PruneRequest } from '../pruner.js';
import { type Calls, refuseIfPruned, roomsMeant, type Service } from '../service.js';

export async function pruneRooms(
  node: Service,
  rooms: readonly Room[],
  request: Omit<PruneRequest, 'sources'>,
): Promise<PruneReport> {
  const missions = node.rooms.all.flatMap(({ ledger }) => [...ledger.liveMissions()]);
  const sources = new Set(missions.flatMap(({ state }) => (!state.finished && state.header.from) || []));
  const { dryRun } = request;
  const total: PruneReport = { dryRun, removed: [], compacted: [], spared: [], commits: 0, blobs: 0, bytes: 0 };
  for (const room of rooms) await node.rooms.pruner.prune(room, { ...request, sources }, total);
  return total;
}

function roomHolding(node: Service, rooms: readonly Room[], id: string): Room {
  const room = rooms.find(({ ledger }) => ledger.chain(id) ?? ledger.mission(id));
  if (!room) refuseIfPruned(node, id);
  if (!room) throw new SocietyError('not_found', `There is no chain or mission ${id} in this node's rooms.`);
  const { mission_id } = cycleOf(id as DocId) ?? {};
  if (mission_id)
    throw new SocietyError(
      'invalid_input',
      `id: A cycle is pruned only with those before it. Give its mission, ${mission_id}.`,
    );
  if (kindOf(id as LogId) === 'chain' && !room.ledger.chain(id)?.state.finished)
    throw new SocietyError('invalid_state', `${id} has not ended. Cancel it first, or wait for it.`);
  return room;
}

export const pruningCalls = {
  async prune(node, { id, olderThanMs, room: named, dryRun }, { signal }) {
    const rooms = roomsMeant(node, named);
    if (id === undefined)
      return pruneRooms(node, rooms, { olderThanMs: olderThanMs ?? DEFAULT_PRUNE_AGE_MS, dryRun, signal });
    const room = roomHolding(node, rooms, id);
    return pruneRooms(node, [room], { only: id as LogId, olderThanMs: olderThanMs ?? 0, dryRun, signal });
  },
} satisfies Partial<Calls>;
