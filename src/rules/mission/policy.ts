/** What each autonomy policy leaves to people. */
import type { Gates } from '../../protocol/commit.js';
import type { Content } from '../../protocol/content.js';
import type { ChainHeader } from '../chain/records.js';
import type { MissionHeader, Policy } from './records.js';

export function gatesOf(policy: Policy, approvalGates: string[] | undefined): Gates {
  if (policy === 'advisory') return 'every_step';
  return approvalGates ?? (policy === 'semiautonomous' ? 'every_action' : []);
}

/** An autonomous mission asks only where nobody set a bound: at a budget of its own, it ends. */
export function endsAtBudget({ policy, budget }: MissionHeader): boolean {
  return policy === 'autonomous' && budget !== undefined;
}

export function cycleHeaderOf(mission: MissionHeader, proposed: Content | undefined, now: number): ChainHeader {
  const { goal, allow_self_review, team, trust, lease_ms } = mission;
  const plan = proposed ? { plan: proposed } : { plan: mission.plan, template: mission.template };
  const outOfRetries =
    mission.policy === 'autonomous'
      ? ({ on_max_retries: 'abort' } as const)
      : ({ on_max_retries: 'escalate', asks_to_retry: true } as const);
  return { goal, ...plan, allow_self_review, ...outOfRetries, team, trust, lease_ms, created_at: now };
}
