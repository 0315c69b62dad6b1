/** Prunes by itself, for a node with the setting `retentionMs`. */

import { messageOf, SocietyError } from '../../errors.js';
import { counted } from '../../protocol/counted.js';
import { formatBytes } from '../../protocol/limits.js';
import { SettledTime } from '../shared/settled-time.js';
import { pruneRooms } from './calls/pruning.js';
import type { Service } from './service.js';

const ROUNDS_PER_RETENTION = 10;
const LONGEST_PAUSE_MS = 6 * 3_600_000;
/** A node that is restarted often must still prune, but first lets its clock be set and hears from its members. */
const FIRST_PAUSE_MS = 120_000;

export function enforceRetention(node: Service, retentionMs: number): void {
  const { clock, events, closing } = node;
  const time = new SettledTime(clock);
  const pauseMs = Math.min(LONGEST_PAUSE_MS, retentionMs / ROUNDS_PER_RETENTION);

  function after(ms: number): void {
    // After a jump of the clock, ages count from the earlier time until the new one has settled.
    clock.after(ms, () => round(retentionMs + Math.max(0, clock.now() - time.range().earliest)).catch(node.fail));
  }

  async function round(olderThanMs: number): Promise<void> {
    try {
      const { commits, blobs, bytes } = await pruneRooms(node, node.rooms.all, { olderThanMs, dryRun: false });
      const bulk = `${counted(commits, 'commit')} and ${counted(blobs, 'blob')}, ${formatBytes(bytes)}`;
      if (commits + blobs > 0) events.notice('info', `Pruned ${bulk}, as the retention setting asks.`);
    } catch (error) {
      if (closing.aborted) return;
      if (!(error instanceof SocietyError)) throw error;
      events.notice('warning', `Pruning stopped, and will be tried again: ${messageOf(error)}`);
    }
    if (!closing.aborted) after(pauseMs);
  }

  after(Math.min(FIRST_PAUSE_MS, pauseMs));
}
