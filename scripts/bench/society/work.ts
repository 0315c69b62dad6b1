/** The work as chains, for real nodes and simulated ones alike. */
import type { PlanStepInput, SocietyClient } from '../../../src/index.js';
import { times } from '../numbers.js';
import type { Work } from '../workloads.js';

const step = (step_id: string, depends_on: string[]) => ({ step_id, description: 'Nothing.', depends_on });

export function planFor({ shape, size, isForEach }: Work): PlanStepInput[] {
  if (isForEach) {
    const list = { ...step('first', []), output: { type: 'array', items: { type: 'integer' }, minItems: size } };
    return [list, { ...step('each', ['first']), for_each: 'steps.first.output' }, step('last', ['each'])];
  }
  if (shape === 'sequence') return times(size, (at) => step(`s${at}`, at === 0 ? [] : [`s${at - 1}`]));
  const branches = times(size, (at) => `s${at}`);
  return [step('first', []), ...branches.map((id) => step(id, ['first'])), step('last', branches)];
}

export async function runChain(node: SocietyClient, steps: PlanStepInput[], timeoutMs?: number): Promise<void> {
  const { chain_id } = await node.summon({ goal: 'Benchmark', steps });
  const { status, reason } = await node.waitForChain(chain_id, { timeoutMs });
  if (status !== 'completed') throw new Error(`A chain ended as ${status}. ${reason}`);
}
