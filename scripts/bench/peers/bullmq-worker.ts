/** A BullMQ worker process. Its processor runs in the process, which is faster than a sandboxed one. */
import { FlowProducer, Worker } from 'bullmq';
import { serve } from '../child.js';
import type { Runner } from '../engine.js';
import { CONCURRENCY } from '../workloads.js';
import { connectionTo, type Opening, QUEUE, restOfFanOut } from './bullmq-flows.js';

await serve(async ({ port }: { port: number }): Promise<Runner> => {
  const connection = connectionTo(port);
  const flows = new FlowProducer({ connection });
  let stepsRun = 0;
  const worker = new Worker<Opening>(
    QUEUE,
    async (job) => {
      stepsRun++;
      if (job.name === 'open') await flows.add(restOfFanOut(job.data));
      return 'done';
    },
    { connection, concurrency: CONCURRENCY },
  );
  await Promise.all([flows.waitUntilReady(), worker.waitUntilReady()]);
  return { stepsRun: () => stepsRun };
});
