/** The process that summons the chains and leads them. It runs no steps. */
import { createNode } from 'society-node';
import { serve } from '../child.js';
import { type Submitter, timeoutMsFor } from '../engine.js';
import { msTaken, times } from '../numbers.js';
import { planFor, runChain } from './work.js';

export type Leader = Submitter & {
  invite(): Promise<string>;
  waitForPeers(count: number): Promise<void>;
  chainIds(): Promise<string[]>;
};

await serve(async ({ home }: { home: string }): Promise<Leader> => {
  const node = await createNode({ home });
  return {
    invite: async () => (await node.getInvite()).invite,
    waitForPeers: async (count) => void (await node.waitForPeers(count)),
    chainIds: async () => (await node.listChains()).map(({ chain_id }) => chain_id),
    run(work) {
      const plans = times(work.chains, () => planFor(work));
      return msTaken(() => Promise.all(plans.map((steps) => runChain(node, steps, timeoutMsFor(work)))));
    },
  };
});
