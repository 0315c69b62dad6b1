import { shortDid } from '../../identity/did.js';
import { awaitingRenewal, holdForBudget } from '../budget/hold.js';
import type { ChainState } from '../chain/state.js';
import { missionAccount } from './budget.js';
import type { MissionState } from './state.js';

export interface Hold {
  readonly reason: 'paused' | 'window' | 'budget_renewal' | 'budget';
  readonly detail: string;
}

/** Why a mission grants no steps and starts no cycle, if it does not. `chain` is the running cycle's. */
export function holdOn(mission: MissionState, chain: ChainState | undefined, isFree = false): Hold | undefined {
  const { paused_by, request, hours } = mission.course;
  if (paused_by)
    return { reason: 'paused', detail: `The mission was paused by ${shortDid(paused_by)}, and waits to be resumed.` };
  if (request)
    return { reason: 'budget_renewal', detail: awaitingRenewal('mission', request, mission.requests.get(request)) };
  if (hours?.isOpen === false) {
    const opening = hours.until === undefined ? 'has ended' : `opens at ${new Date(hours.until).toISOString()}`;
    return { reason: 'window', detail: `The mission is outside its time window, which ${opening}.` };
  }
  const detail = holdForBudget('mission', missionAccount(mission, chain), chain, isFree);
  return detail === undefined ? undefined : { reason: 'budget', detail };
}
