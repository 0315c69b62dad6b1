import { messageOf } from '../../errors.js';
import { checkPlan } from '../chain/check-plan.js';
import type { PlanStep } from '../chain/plan.js';

const actionsOf = (plan: readonly PlanStep[]): string[] => plan.flatMap(({ action }) => action ?? []);
const hasReview = (plan: readonly PlanStep[]): boolean => plan.some(({ kind }) => kind === 'review');

/**
 * A plan that an agent proposes for the next cycle, checked, or why it is declined. It must keep the actions and the
 * review of the mission's own plan, or an agent could plan its way round a gate.
 */
export function vetProposal(
  proposed: readonly PlanStep[],
  own: readonly PlanStep[],
): { plan: PlanStep[] } | { declined: string } {
  const dropped = actionsOf(own).find((action) => !actionsOf(proposed).includes(action));
  if (dropped !== undefined) return { declined: `it has no step with the action "${dropped}".` };
  if (hasReview(own) && !hasReview(proposed)) return { declined: 'it has no review.' };
  try {
    return { plan: checkPlan(proposed) };
  } catch (error) {
    return { declined: messageOf(error) };
  }
}
