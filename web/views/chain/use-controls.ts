import type { SocietyEvent } from '../../../src/operations/events.js';
import type { Controls } from '../../../src/operations/steering.js';
import { useQuery } from '../../api/query.js';

/** A backoff's end and a member's role change what is allowed with no event. */
const EVERY_MS = 3_000;

/** What the daemon says that this agent may do. Until it has answered, nothing is offered. */
export function useControls(chain_id: string, step_id?: string): Controls | undefined {
  const on = (event: SocietyEvent): boolean => {
    if (!('chain_id' in event)) return ['leader', 'peer', 'room', 'mission'].includes(event.type);
    return event.chain_id === chain_id && (event.type !== 'step' || step_id !== undefined);
  };
  return useQuery('getControls', { chain_id, step_id }, { on, everyMs: EVERY_MS }).data;
}
