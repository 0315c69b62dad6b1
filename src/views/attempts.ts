import type { Attempt } from '../operations/steering.js';
import type { StepNode } from '../rules/chain/graph.js';
import { type AttemptRecord, isHeld } from '../rules/chain/records.js';
import type { ChainState } from '../rules/chain/state.js';
import type { Blobs } from '../state/blobs.js';
import { artifactsUpTo, detailOf, fittingLimit, resultView } from './results.js';

type Keyed = [key: string, attempt: AttemptRecord];

/**
 * The work that a verdict was about. One that sends work back is named by that work, which leaves out the subjects that
 * it spared. An approval is of the latest work that was there when its review began.
 */
function judgedBy(chain: ChainState, work: readonly Keyed[], [key, review]: Keyed): string | undefined {
  if (chain.results.get(key)?.decision !== 'approve') return work.find(([, { judged_by }]) => judged_by === key)?.[0];
  return work.findLast(([own, { started_at }]) => started_at <= review.started_at && chain.results.has(own))?.[0];
}

export function attemptsView(blobs: Blobs, chain: ChainState, node: StepNode, maxMemoBytes?: number): Attempt[] {
  const oldestFirst = (step: StepNode): Keyed[] => [...chain.attemptsAt(step)].reverse();
  const work = oldestFirst(node);
  const verdicts = node.reviews.flatMap((review) =>
    oldestFirst(review).flatMap(([key, attempt]) => {
      const result = chain.results.get(key);
      if (!result?.decision) return [];
      const of = judgedBy(chain, work, [key, attempt]);
      return { of, step_id: review.id, agent: attempt.agent, decision: result.decision, result };
    }),
  );
  const all = [...work.flatMap(([key]) => chain.results.get(key) ?? []), ...verdicts.map(({ result }) => result)];
  const limit = fittingLimit(all, maxMemoBytes);
  const viewOf = (result: (typeof all)[number]) => resultView(blobs, chain, result, artifactsUpTo(limit), limit);
  const isWithdrawn = chain.isAbandoned && isHeld(chain.step(node).status);

  return work.map(([key, attempt]) => {
    const { agent, outcome, started_at, ended_at } = attempt;
    const result = chain.results.get(key);
    return {
      agent,
      outcome: isWithdrawn && outcome === 'running' ? 'withdrawn' : outcome,
      started_at,
      ended_at,
      detail: detailOf(blobs, chain, key, attempt, limit),
      result: result && viewOf(result),
      verdicts: verdicts
        .filter(({ of }) => of === key)
        .map(({ of, result, ...verdict }) => ({ ...verdict, result: viewOf(result) })),
    };
  });
}
