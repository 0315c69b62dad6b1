/** The work as BullMQ flows, in which a parent job waits for its children. */
import type { FlowJob } from 'bullmq';
import { times } from '../numbers.js';
import type { Work } from '../workloads.js';

export const QUEUE = 'steps';

/** What the first job of a fan-out carries. */
export interface Opening {
  lastId: string;
  size: number;
}

export const connectionTo = (port: number) => ({ host: '127.0.0.1', port, maxRetriesPerRequest: null });

const step = { name: 'step', queueName: QUEUE };

/** The job with the ID `lastId` is the last of the chain to run. */
export function flowFor({ shape, size }: Work, lastId: string): FlowJob {
  // A flow is a tree, so 1,000 jobs cannot wait for one. The first adds the rest as it runs, with no further hop.
  if (shape === 'fan-out') return { name: 'open', queueName: QUEUE, data: { lastId, size } satisfies Opening };
  let flow: FlowJob = step;
  for (let length = 1; length < size; length++) flow = { ...step, children: [flow] };
  return { ...flow, opts: { jobId: lastId } };
}

export function restOfFanOut({ lastId, size }: Opening): FlowJob {
  return { ...step, opts: { jobId: lastId }, children: times(size, () => step) };
}
