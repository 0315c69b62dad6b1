/** Adds all the flows in one call, and hears of their ends through the event stream, without polling. */
import { randomUUID } from 'node:crypto';
import { once, setMaxListeners } from 'node:events';
import { FlowProducer, QueueEvents } from 'bullmq';
import { serve } from '../child.js';
import { type Submitter, timeoutMsFor } from '../engine.js';
import { msTaken, times } from '../numbers.js';
import { connectionTo, flowFor, QUEUE } from './bullmq-flows.js';

await serve(async ({ port }: { port: number }): Promise<Submitter> => {
  const connection = connectionTo(port);
  const producer = new FlowProducer({ connection });
  const events = new QueueEvents(QUEUE, { connection, lastEventId: '0' }).setMaxListeners(0);
  await Promise.all([producer.waitUntilReady(), events.waitUntilReady()]);
  return {
    run(work) {
      const signal = AbortSignal.timeout(timeoutMsFor(work));
      setMaxListeners(0, signal);
      const lastIds = times(work.chains, () => randomUUID());
      const flows = lastIds.map((id) => flowFor(work, id));
      const ends = lastIds.map((id) => once(events, `completed:${id}`, { signal }));
      return msTaken(() => Promise.all([producer.addBulk(flows), ...ends]));
    },
  };
});
