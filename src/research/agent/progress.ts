/** Where the last good cycle left off. It lives in that cycle's own result, so any agent can carry on from it. */
import type { Chain } from '../../operations/shapes.js';
import { CURSORS, type Cursor, SEEN, type SeenList } from './artifacts.js';
import { resultsAt, unlessMissing } from './history.js';
import type { Job } from './job.js';

export interface Progress {
  readonly cursors: readonly Cursor[];
  readonly seen: SeenList;
}

/** A cycle can complete with a step skipped, and then its records were never read. */
export const wasReadThrough = ({ steps }: Chain): boolean =>
  steps.every(({ stage, status }) => (stage !== 'extract' && stage !== 'challenge') || status === 'completed');

export async function lastProgress({ client, mission, step }: Job): Promise<Progress> {
  for (const { chain_id, status } of mission.cycles.toReversed()) {
    if (status !== 'completed' || chain_id === step.chain_id) continue;
    const chain = await unlessMissing(client.getChain(chain_id));
    if (!chain || !wasReadThrough(chain)) continue;
    const results = resultsAt(chain, 'gather');
    const [cursors, seen] = await Promise.all([CURSORS.read(client, ...results), SEEN.read(client, ...results)]);
    if (cursors && seen) return { cursors, seen };
  }
  return { cursors: [], seen: [] };
}
