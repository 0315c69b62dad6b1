/** A worker process whose steps take no time. */
import { createNode } from 'society-node';
import { serve } from '../child.js';
import type { Runner } from '../engine.js';
import { times } from '../numbers.js';
import { CONCURRENCY } from '../workloads.js';

await serve(async ({ home, invite }: { home: string; invite: string }): Promise<Runner> => {
  const node = await createNode({ home, rooms: [invite] });
  let stepsRun = 0;
  node.work(
    ({ output }) => {
      stepsRun++;
      return output ? { output: times(Number(output.minItems), (at) => at) } : 'done';
    },
    { concurrency: CONCURRENCY },
  );
  await node.waitForPeers(1);
  return { stepsRun: () => stepsRun };
});
