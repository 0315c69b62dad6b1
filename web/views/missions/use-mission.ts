import type { SocietyEvent } from '../../../src/operations/events.js';
import type { MissionInfo } from '../../../src/operations/missions.js';
import { type Query, useQuery } from '../../api/query.js';

/** Why a mission waits can change with no event. */
const REFRESH_MS = 3_000;

function concerns(event: SocietyEvent, id: string): boolean {
  if (event.type === 'mission' || event.type === 'leader') return event.id === id;
  if (event.type === 'step') return event.chain_id.startsWith(`${id}.`);
  return event.type === 'peer' || ((event.type === 'approval' || event.type === 'question') && event.mission_id === id);
}

export function useMission(id: string): Query<MissionInfo> {
  return useQuery('getMission', { id }, { on: (event) => concerns(event, id), everyMs: REFRESH_MS });
}
