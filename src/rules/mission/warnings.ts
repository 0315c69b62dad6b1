import type { Gates } from '../../protocol/commit.js';
import { isGated } from '../chain/gates.js';
import type { PlanStep } from '../chain/plan.js';
import type { Warning } from '../chain/warnings.js';
import { allSteps } from '../flow/forms.js';

/** Warnings about approval gates that are likely to cover less than the mission's creator expects. */
export function* missionWarnings(gates: Gates, plan: readonly PlanStep[]): Generator<Warning> {
  const actions = new Set(allSteps(plan).flatMap(({ action }) => action ?? []));
  for (const gate of Array.isArray(gates) ? gates : []) {
    if (actions.has(gate)) continue;
    yield {
      code: 'unused_gate',
      message: `No step carries the action "${gate}", so that gate stops only an agent that asks for it.`,
      remedy: `Set action: ${gate} on the steps that it should stop.`,
    };
  }
  for (const action of actions) {
    if (isGated(gates, action)) continue;
    yield {
      code: 'ungated_action',
      message: `The action "${action}" will run without approval.`,
      remedy: `Add "${action}" to approvalGates.`,
    };
  }
}
