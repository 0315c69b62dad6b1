import type { PruneReport } from '../../../operations/pruning.js';
import { type Calls, roomsMeant } from '../service.js';

export const pruningCalls = {
  async prune(node, { olderThanMs, room: named, dryRun }, { signal }) {
    const rooms = roomsMeant(node, named);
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
