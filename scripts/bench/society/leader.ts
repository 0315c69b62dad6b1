/** The process that summons the chains and leads them. It runs no steps. */
import { createNode, type PlanStepInput } from 'society-node';
import { serve } from '../child.js';
import { type Submitter, timeoutMsFor } from '../engine.js';
import { msTaken, times } from '../numbers.js';
import type { Work } from '../workloads.js';

export type Leader = Submitter & {
  invite(): Promise<string>;
  waitForPeers(count: number): Promise<void>;
  chainIds(): Promise<string[]>;
};

const step = (step_id: string, depends_on: string[]) => ({ step_id, description: 'Nothing.', depends_on });

function planFor({ shape, size, isForEach }: Work): PlanStepInput[] {
  if (isForEach) {
    const list = { ...step('first', []), output: { type: 'array', items: { type: 'integer' }, minItems: size } };
    return [list, { ...step('each', ['first']), for_each: 'steps.first.output' }, step('last', ['each'])];
  }
  if (shape === 'sequence') return times(size, (at) => step(`s${at}`, at === 0 ? [] : [`s${at - 1}`]));
  const branches = times(size, (at) => `s${at}`);
  return [step('first', []), ...branches.map((id) => step(id, ['first'])), step('last', branches)];
}

await serve(async ({ home }: { home: string }): Promise<Leader> => {
  const node = await createNode({ home });
  const runChain = async (steps: PlanStepInput[], timeoutMs: number): Promise<void> => {
    const { chain_id } = await node.summon({ goal: 'Benchmark', steps });
    const { status, reason } = await node.waitForChain(chain_id, { timeoutMs });
    if (status !== 'completed') throw new Error(`A chain ended as ${status}. ${reason}`);
  };
  return {
    invite: async () => (await node.getInvite()).invite,
    waitForPeers: async (count) => void (await node.waitForPeers(count)),
    chainIds: async () => (await node.listChains()).map(({ chain_id }) => chain_id),
    run(work) {
      const plans = times(work.chains, () => planFor(work));
      return msTaken(() => Promise.all(plans.map((steps) => runChain(steps, timeoutMsFor(work)))));
    },
  };
});
