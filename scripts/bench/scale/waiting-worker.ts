/** The worker process of the `waiting` benchmark. */
import { createNode } from 'society-node';
import { serve } from '../child.js';
import { CONCURRENCY } from '../workloads.js';
import { doOrWait } from './waiting-work.js';

export type WaitingWorker = { close(): Promise<void> };

await serve(async ({ home, invite }: { home: string; invite: string }): Promise<WaitingWorker> => {
  const node = await createNode({ home, rooms: [invite] });
  node.work(doOrWait, { concurrency: CONCURRENCY });
  return { close: () => node.close() };
});
