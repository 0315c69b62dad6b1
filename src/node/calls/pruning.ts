import { SocietyError } from '../../errors.js';
import type { PruneReport } from '../../operations/pruning.js';
import type { Room } from '../room/room.js';
import type { Calls, Parts } from './calls.js';

/** Unlike other calls it never joins a room, since a misspelt name would then pass for a room with nothing to remove. */
function joinedRoom({ rooms }: Parts, reference: string): Room {
  const room = rooms.find(reference);
  if (!room) throw new SocietyError('not_found', 'This node is not in that room. List the rooms to see their names.');
  return room;
}

export const pruningCalls = {
  async prune(node, { olderThanMs, room: named, dryRun }, { signal }) {
    const rooms = named === undefined ? node.rooms.all : [joinedRoom(node, named)];
    const missions = node.rooms.all.flatMap(({ ledger }) => [...ledger.liveMissions()]);
    const sources = new Set(missions.flatMap(({ state }) => (!state.finished && state.header.from) || []));
    const total: PruneReport = { dryRun, removed: [], spared: [], commits: 0, blobs: 0, bytes: 0 };
    for (const room of rooms) {
      // Outcomes are read from live docs, so they are saved before those are put away.
      node.reputation.save();
      room.ledger.tidy();
      const { removed, spared, freed } = await room.pruner.prune({ olderThanMs, dryRun, sources, signal });
      for (const id of removed) total.removed.push({ id, room_id: room.id });
      for (const [id, reason] of spared) total.spared.push({ id, room_id: room.id, reason });
      for (const count of ['commits', 'blobs', 'bytes'] as const) total[count] += freed[count];
    }
    return total;
  },
} satisfies Partial<Calls>;
