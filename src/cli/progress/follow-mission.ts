import { setTimeout as sleep } from 'node:timers/promises';
import type { SocietyClient } from '../../operations/client.js';
import type { MissionInfo } from '../../operations/missions.js';
import { outcomeOf, progressText } from '../../views/outcome.js';
import { shortId } from '../ids.js';
import { tell } from '../terminal/streams.js';
import { withLocalTimes } from '../terminal/text.js';
import { type FollowOptions, showProgress } from './follow.js';
import { acrossRestarts } from './restarts.js';

/** A leader becoming unreachable raises no mission event, so it has to be polled for. */
const POLL_MS = 5_000;

/** Shows each cycle's progress and why the mission waits, and resolves once it has ended. */
export async function followMission(
  client: SocietyClient,
  id: string,
  signal: AbortSignal,
  options: Pick<FollowOptions, 'inspect' | 'echoes'> = {},
): Promise<MissionInfo> {
  let followed = 0;
  let lastSaid: string | undefined;
  let changed = new AbortController();
  const unsubscribe = client.on('mission', (event) => event.id === id && changed.abort());
  const wake = (): void => changed.abort();
  signal.addEventListener('abort', wake);
  try {
    for (;;) {
      changed = new AbortController();
      const mission = await acrossRestarts(() => client.getMission(id, { signal }), signal);
      const next = mission.cycles[followed];
      if (next) {
        followed++;
        tell(`Cycle ${next.cycle} started: ${shortId(next.chain_id)}`);
        const ended = await showProgress(client, next.chain_id, { ...options, signal });
        const outcome = outcomeOf(ended);
        const why = outcome === 'incomplete' ? progressText(ended.progress) : ended.reason;
        tell(`Cycle ${next.cycle} ${outcome}${why ? `: ${why}` : '.'}`);
        continue;
      }
      if (mission.endedAt !== undefined) return mission;
      const why = mission.waiting?.detail;
      if (why && why !== lastSaid) tell(withLocalTimes(why));
      lastSaid = why;
      await sleep(POLL_MS, undefined, { signal: changed.signal }).catch(() => {});
    }
  } finally {
    signal.removeEventListener('abort', wake);
    unsubscribe();
  }
}
