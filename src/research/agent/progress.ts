/** Where the last good cycle left off. It lives in that cycle's own result, so any agent can carry on from it. */
import type { MissionInfo } from '../../operations/missions.js';
import type { Chain } from '../../operations/shapes.js';
import { CURSORS, type Cursor, JUDGING, SEEN, type SeenList, WEIGHED, type Weighed } from './artifacts.js';
import { resultsAt, unlessMissing } from './history.js';
import type { Job } from './job.js';

export interface Progress {
  readonly cursors: readonly Cursor[];
  readonly seen: SeenList;
  readonly weighed: Weighed;
  /** Left out if that cycle had nothing to judge. */
  readonly judging?: 'done' | 'missed';
}

/** A cycle can complete with a step skipped, and then its records were never read. */
export const wasReadThrough = ({ steps }: Chain): boolean =>
  steps.every(({ stage, status }) => (stage !== 'extract' && stage !== 'challenge') || status === 'completed');

const NOTHING_WEIGHED: Weighed = { read: [], judged: [] };

async function judgingIn({ client }: Job, chain: Chain): Promise<Progress['judging']> {
  const results = [...resultsAt(chain, 'extract'), ...resultsAt(chain, 'challenge')];
  const reports = (await Promise.all(results.map((result) => JUDGING.read(client, result)))).filter(Boolean);
  if (reports.length === 0) return undefined;
  return reports.every((report) => report?.judge !== undefined && report.problem === undefined) ? 'done' : 'missed';
}

export async function lastProgress(job: Job, mission: MissionInfo = job.mission): Promise<Progress> {
  const { client, step } = job;
  for (const { chain_id, status } of mission.cycles.toReversed()) {
    if (status !== 'completed' || chain_id === step.chain_id) continue;
    const chain = await unlessMissing(client.getChain(chain_id));
    if (!chain || !wasReadThrough(chain)) continue;
    const results = resultsAt(chain, 'gather');
    const [cursors, seen] = await Promise.all([CURSORS.read(client, ...results), SEEN.read(client, ...results)]);
    if (!cursors || !seen) continue;
    const weighed = (await WEIGHED.read(client, ...results)) ?? NOTHING_WEIGHED;
    const judging = await judgingIn(job, chain);
    return { cursors, seen, judging, weighed: judging === 'missed' ? { ...weighed, judged: [] } : weighed };
  }
  return { cursors: [], seen: [], weighed: NOTHING_WEIGHED };
}
