/** Which steps need a person's approval under each autonomy policy. */
import { SocietyError } from '../../errors.js';
import type { Gates } from '../../protocol/commit.js';
import type { Content } from '../../protocol/content.js';
import { isSameAction, isSameButForTypo, resembles } from '../chain/action-names.js';
import type { PlanStep } from '../chain/plan.js';
import type { ChainHeader } from '../chain/records.js';
import { allSteps } from '../flow/forms.js';
import type { MissionHeader, Policy } from './records.js';

/** Refuses a gate whose name nearly matches an action of the plan, since that is probably a typing mistake. */
function requireNoNearMiss(gates: readonly string[], actions: readonly string[]): void {
  const unnamed = actions.filter((action) => !gates.some((gate) => isSameAction(gate, action)));
  for (const gate of gates) {
    const isUsed = actions.some((action) => isSameAction(gate, action));
    const near = unnamed.find((action) => isSameButForTypo(gate, action) || (!isUsed && resembles(gate, action)));
    if (near === undefined) continue;
    throw new SocietyError(
      'invalid_input',
      `approvalGates: "${gate}" nearly matches the action "${near}". Spell the two alike, or gate both.`,
    );
  }
}

export function gatesOf(policy: Policy, approvalGates: string[] | undefined, plan: readonly PlanStep[]): Gates {
  if (policy === 'advisory') return 'every_step';
  if (!approvalGates) return policy === 'semiautonomous' ? 'every_action' : [];
  const actions = [...new Set(allSteps(plan).flatMap(({ action }) => action ?? []))];
  requireNoNearMiss(approvalGates, actions);
  // The checker compares names exactly, so a gate is stored as the plan spells it.
  const spellings = approvalGates.flatMap((gate) => {
    const inPlan = actions.filter((action) => isSameAction(gate, action));
    return inPlan.length > 0 ? inPlan : gate;
  });
  return [...new Set(spellings)];
}

export function cycleHeaderOf(
  mission: MissionHeader,
  proposed: Content | undefined,
  args: Content | undefined,
  now: number,
): ChainHeader {
  const { goal, params, workspace, allow_self_review, team, trust, lease_ms } = mission;
  const plan = proposed ? { plan: proposed } : { plan: mission.plan, template: mission.template };
  const outOfRetries =
    mission.policy === 'autonomous'
      ? ({ on_max_retries: 'abort' } as const)
      : ({ on_max_retries: 'escalate', asks_to_retry: true } as const);
  return {
    goal,
    ...plan,
    params,
    args,
    ...(workspace && { workspace }),
    allow_self_review,
    ...outOfRetries,
    team,
    trust,
    lease_ms,
    created_at: now,
  };
}
