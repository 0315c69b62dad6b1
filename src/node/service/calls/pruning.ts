import type { PruneReport } from '../../../operations/pruning.js';
import { type Calls, roomsMeant } from '../service.js';

export const pruningCalls = {
  async prune(node, { olderThanMs, room: named, dryRun }, { signal }) {
    const rooms = roomsMeant(node, named);
    const missions = node.rooms.all.flatMap(({ ledger }) => [...ledger.liveMissions()]);
    const sources = new Set(missions.flatMap(({ state }) => (!state.finished && state.header.from) || []));
    const total: PruneReport = { dryRun, removed: [], spared: [], commits: 0, blobs: 0, bytes: 0 };
    for (const room of rooms) await node.rooms.pruner.prune(room, { olderThanMs, dryRun, sources, signal }, total);
    return total;
  },
} satisfies Partial<Calls>;
