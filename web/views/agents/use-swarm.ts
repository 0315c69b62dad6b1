import { useEffect, useState } from 'preact/hooks';
import type { SwarmStatus } from '../../../src/operations/swarm.js';
import { call } from '../../api/client.js';
import { type Query, useQuery } from '../../api/query.js';
import { referenceTo } from '../../ui/room-picker.js';

/** Health and load arrive in heartbeats, which raise no event, so they are polled. */
const REFRESH_MS = 2_000;

export interface Swarm extends SwarmStatus {
  /** Members whom the node has not heard from lately, or not since it started. */
  away: string[];
}

async function swarmIn(room: string): Promise<Swarm> {
  const [status, members] = await Promise.all([call('getSwarmStatus', { room }), call('listMembers', { room })]);
  const listed = new Set(status.agents.map(({ did }) => did));
  return { ...status, away: members.flatMap(({ did, live }) => (live || listed.has(did) ? [] : did)) };
}

/** Naming an open room joins it, so each poll first checks that the node has not left this one meanwhile. */
export function useSwarm(room: string): Query<Swarm> {
  const rooms = useQuery('listRooms', {}, { on: ({ type }) => type === 'peer', everyMs: REFRESH_MS });
  const [answer, setAnswer] = useState<{ data?: Swarm; error?: Error }>({});
  useEffect(() => {
    const joined = rooms.data?.find(({ room_id }) => room_id === room);
    if (!joined) return;
    swarmIn(referenceTo(joined)).then(
      (data) => setAnswer({ data }),
      (error: Error) => setAnswer(({ data }) => ({ data, error })),
    );
  }, [rooms.data, room]);
  return { data: answer.data, error: answer.error ?? rooms.error, refresh: rooms.refresh };
}
