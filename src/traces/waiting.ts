/** How long a step waited for a grant. No record says when it became ready, so that is worked out from those around it. */
import type { StepNode } from '../rules/chain/graph.js';
import type { ChainState } from '../rules/chain/state.js';

/** The last time, up to `until`, at which an attempt at the step ended or the leader decided on it. */
function lastMoved(chain: ChainState, node: StepNode, until: number, except: string): number | undefined {
  const decided = chain.decisionsAt(node).findLast(({ at }) => at <= until)?.at;
  for (const [key, { ended_at }] of chain.attemptsAt(node)) {
    if (key !== except && ended_at !== undefined && ended_at <= until) return Math.max(ended_at, decided ?? 0);
  }
  return decided;
}

/** Since the step's inputs were complete, or its previous attempt ended or was sent back, whichever came last. */
export function waitedMs(chain: ChainState, node: StepNode, key: string, grantedAt: number): number {
  let readyAt = chain.header.created_at;
  const around = new Set([node]);
  const groups = new Set<StepNode[]>();
  for (const step of around) {
    const movedAt = lastMoved(chain, step, grantedAt, key);
    readyAt = Math.max(readyAt, movedAt ?? 0);
    // A step that was skipped has no time of its own, so those before it stand in for it.
    if (step !== node && (movedAt !== undefined || chain.step(step).status !== 'skipped')) continue;
    for (const other of [...step.reviews, ...(step.parent ? [step.parent] : [])]) around.add(other);
    for (const { on, until } of step.needs) {
      around.add(on);
      // Work is done only once every review in its group has approved.
      if (until !== 'done' || groups.has(on.group)) continue;
      groups.add(on.group);
      for (const member of on.group) around.add(member);
    }
  }
  return Math.max(0, grantedAt - readyAt);
}
