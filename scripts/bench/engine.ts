/** An engine as the benchmark sees it: a process that submits work, and those that run the steps. */
import type { Child } from './child.js';
import { sum } from './numbers.js';
import { type EngineName, stepsIn, type Work } from './workloads.js';

/** `run` answers with the milliseconds from submission until the submitter has seen every chain end. */
export type Submitter = { run(work: Work): Promise<number> };
export type Runner = { stepsRun(): number };

export interface Engine extends Submitter {
  readonly name: EngineName;
  /** The processor time that all its processes have used since they started. */
  processorMs(): Promise<number>;
}

/** Long enough for any work on a slow machine. Without it, a worker that died would hang the benchmark. */
export const timeoutMsFor = (work: Work): number => 60_000 + 100 * stepsIn(work);

/** Fails any run in which more or fewer steps ran than were planned. */
export function checkedEngine(name: EngineName, submitter: Child<Submitter>, runners: Child<Runner>[]): Engine {
  const stepsRun = async () => sum(await Promise.all(runners.map((runner) => runner.call('stepsRun'))));
  const processes = [...new Set([submitter, ...runners])];
  return {
    name,
    processorMs: async () => sum(await Promise.all(processes.map((child) => child.probe('processorMs')))),
    async run(work) {
      const before = await stepsRun();
      const ms = await submitter.call('run', work);
      const ran = (await stepsRun()) - before;
      if (ran !== stepsIn(work)) throw new Error(`${name}: ${ran} steps ran, and ${stepsIn(work)} should have.`);
      return ms;
    },
  };
}
