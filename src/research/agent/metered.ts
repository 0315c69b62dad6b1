import { messageOf } from '../../errors.js';
import type { WorkHandler, WorkOutcome } from '../../operations/engine.js';
import type { MissionInfo } from '../../operations/missions.js';
import { MEASURES, type Usage } from '../../protocol/intents.js';
import type { Meaning } from '../meaning/meaning.js';
import type { ResearchAgentOptions } from './job.js';

type Models = Pick<ResearchAgentOptions, 'writer' | 'meaning'>;

/** A measure that any use left out is unknown, so that a budget does not take a part for the whole. */
function totalOf(uses: readonly Usage[]): Usage {
  const known = MEASURES.filter((measure) => uses.every((use) => use[measure] !== undefined));
  return Object.fromEntries(known.map((measure) => [measure, uses.reduce((sum, use) => sum + (use[measure] ?? 0), 0)]));
}

/**
 * Runs a stage, and reports what its writer and its judge used, whether it succeeds or fails. A stage that uses neither
 * reports zero to a mission with a budget, which would otherwise stop for lack of reports.
 */
export async function metered(
  { budget = {} }: MissionInfo,
  { writer, meaning }: Models,
  stage: (models: Models) => Promise<WorkOutcome>,
): Promise<WorkOutcome> {
  const uses: Usage[] = [];
  const meteredWriter: WorkHandler | undefined =
    writer &&
    (async (step, context) => {
      const at = uses.push({}) - 1;
      const written = await writer(step, context);
      if (typeof written === 'object') uses[at] = written;
      return written;
    });
  const judge: Meaning['judge'] = async () => {
    const found = await meaning.judge();
    return found && { name: found.name, judge: (pairs, signal) => found.judge(pairs, signal, (use) => uses.push(use)) };
  };
  const outcome = await stage({ writer: meteredWriter, meaning: { ...meaning, judge } }).catch((error) => ({
    status: 'failed' as const,
    memo: messageOf(error),
  }));
  const { cost, tokens } =
    uses.length > 0 ? totalOf(uses) : { cost: budget.maxCost && 0, tokens: budget.maxTokens && 0 };
  return { ...(typeof outcome === 'string' ? { memo: outcome } : outcome), cost, tokens };
}
