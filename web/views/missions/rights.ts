/** What the daemon will let this node do to a mission now. */
import type { MissionInfo } from '../../../src/operations/missions.js';
import { useDirectory } from '../../ui/agent.js';

/** While a mission waits for one of these, its leader decides nothing. */
const OUT_OF_REACH = ['leader_offline', 'no_majority', 'recovering'];

export const isOutOfReach = ({ waiting }: MissionInfo): boolean => OUT_OF_REACH.includes(waiting?.reason ?? '');

export interface Rights {
  isApprover: boolean;
  /** Pause, resume and complete. */
  maySteer: boolean;
  mayEdit: boolean;
  mayRun: boolean;
}

export function useRights(mission: MissionInfo): Rights {
  const { leader, approvers, reason, endedAt, fixedTerms, maxCycles = Infinity, cycles, waitingRuns } = mission;
  const did = useDirectory().self?.did ?? '';
  const isApprover = approvers.includes(did);
  const isInCharge = (isApprover || did === leader) && reason === undefined && endedAt === undefined;
  const maySteer = isInCharge && !isOutOfReach(mission);
  const lastCycle = (waitingRuns?.at(-1) ?? cycles.at(-1))?.cycle ?? 0;
  // A run is queued for a leader that is away, where the others are refused.
  return {
    isApprover,
    maySteer,
    mayEdit: maySteer && !fixedTerms,
    mayRun: isInCharge && !fixedTerms && lastCycle < maxCycles,
  };
}
