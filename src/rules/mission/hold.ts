import { shortDid } from '../../identity/did.js';
import type { ChainState } from '../chain/state.js';
import { limitReached } from './budget.js';
import type { MissionState } from './state.js';

export interface Hold {
  readonly reason: 'paused' | 'window' | 'approval' | 'budget';
  readonly detail: string;
}

/** Why a mission grants no steps and starts no cycle, if it does not. `chain` is the running cycle's. */
export function holdOn(mission: MissionState, chain: ChainState | undefined): Hold | undefined {
  const { paused_by, request, hours } = mission.course;
  if (paused_by)
    return { reason: 'paused', detail: `The mission was paused by ${shortDid(paused_by)}, and waits to be resumed.` };
  if (request) {
    const details = mission.requests.get(request)?.details;
    return {
      reason: 'approval',
      detail: `The mission is paused because ${details}. To renew it: society-node approve ${request}`,
    };
  }
  if (hours?.isOpen === false) {
    const opening = hours.until === undefined ? 'has ended' : `opens at ${new Date(hours.until).toISOString()}`;
    return { reason: 'window', detail: `The mission is outside its time window, which ${opening}.` };
  }
  const limit = limitReached(mission, chain);
  return limit === undefined
    ? undefined
    : { reason: 'budget', detail: `The mission has spent its budget of ${limit}.` };
}
