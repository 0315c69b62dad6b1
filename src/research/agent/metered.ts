import { messageOf } from '../../errors.js';
import type { WorkHandler, WorkOutcome } from '../../operations/engine.js';
import type { MissionInfo } from '../../operations/missions.js';
import type { Usage } from '../../protocol/intents.js';

/**
 * Runs a stage, and reports its writer's usage whether it succeeds or fails. A stage that calls no writer reports zero
 * to a mission with a budget, which would otherwise stop for lack of reports.
 */
export async function metered(
  { budget = {} }: MissionInfo,
  writer: WorkHandler | undefined,
  stage: (writer: WorkHandler | undefined) => Promise<WorkOutcome>,
): Promise<WorkOutcome> {
  let usage: Usage = { cost: budget.maxCost && 0, tokens: budget.maxTokens && 0 };
  const meteredWriter: WorkHandler | undefined =
    writer &&
    (async (step, context) => {
      usage = {};
      const written = await writer(step, context);
      if (typeof written === 'object') usage = { cost: written.cost, tokens: written.tokens };
      return written;
    });
  const outcome = await stage(meteredWriter).catch((error) => ({ status: 'failed' as const, memo: messageOf(error) }));
  return { ...(typeof outcome === 'string' ? { memo: outcome } : outcome), ...usage };
}
