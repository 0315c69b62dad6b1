import { shortDid } from '../../identity/did.js';
import { waitsForPerson } from '../chain/questions.js';
import { parseGrantKey } from '../chain/records.js';
import type { ChainState } from '../chain/state.js';
import { explain, limitedMeasures, overrunsOf } from './budget.js';
import { tallyOf } from './spending.js';
import type { MissionState } from './state.js';

export interface Hold {
  readonly reason: 'paused' | 'window' | 'approval' | 'budget';
  readonly detail: string;
}

/** Whether some running attempt is working, and not just waiting for a person. */
export function hasActiveAttempt(chain: ChainState): boolean {
  for (const key of chain.running) if (!waitsForPerson(chain, chain.node(parseGrantKey(key).step))) return true;
  return false;
}

function holdForBudget(mission: MissionState, chain: ChainState | undefined): string | undefined {
  const overruns = overrunsOf(mission, chain);
  if (overruns.length > 0) return `The mission grants no more steps because ${explain(overruns)}.`;
  const unknown = limitedMeasures(mission.header).find((measure) => tallyOf(mission, chain, measure).reported === 0);
  if (!unknown || !chain || !hasActiveAttempt(chain)) return undefined;
  return `To keep to its budget, the mission runs one step at a time until an attempt has reported its ${unknown}.`;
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
  const detail = holdForBudget(mission, chain);
  return detail === undefined ? undefined : { reason: 'budget', detail };
}
