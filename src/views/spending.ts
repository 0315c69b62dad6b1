import type { Limits } from '../operations/shapes.js';
import { cycleOf } from '../protocol/ids.js';
import { MEASURES, type Usage } from '../protocol/intents.js';
import { type Account, limitsOf } from '../rules/budget/limits.js';
import { addUsage } from '../rules/budget/meter.js';
import type { StepNode } from '../rules/chain/graph.js';
import type { ChainDoc } from '../state/doc.js';
import type { RoomState } from './room.js';

export function limitsView(account: Account): Limits {
  const limits = limitsOf(account);
  const [cost, tokens] = MEASURES.map(
    (measure) => limits[measure] && { ...limits[measure], unreported: account.tallies[measure].unreported },
  );
  return { steps: limits.steps, cost, tokens };
}

/** What each step has used, with the steps inside it. */
export function usageByStep({ ledger }: RoomState, { id, log, state: chain }: ChainDoc): Map<StepNode, Usage> {
  const totals = new Map<StepNode, Usage>();
  const add = (step: string, usage: Usage): void => {
    for (let node = chain.graph.get(step); node; node = node.parent)
      totals.set(node, addUsage(totals.get(node), usage));
  };
  for (const [step, usage] of chain.spentAt) add(step, usage);
  const { late } = ledger.mission(log)?.state ?? chain;
  for (const entry of late.entriesOf(cycleOf(id)?.cycle)) add(entry.step, entry);
  return totals;
}

/** What the attempts with no result have reported, by the key of each one's grant. */
export function lateReports({ ledger }: RoomState, { id, log, state: chain }: ChainDoc): Map<string, Usage> {
  const { late } = ledger.mission(log)?.state ?? chain;
  const cycle = cycleOf(id)?.cycle;
  const prefix = cycle === undefined ? '' : `${cycle}:`;
  return new Map(
    late.entriesOf(cycle).flatMap((entry) => (entry.key ? [[entry.key.slice(prefix.length), entry]] : [])),
  );
}
