/** A process that runs each seed that it is sent, and answers with the outcome. */
import { simulate } from './scenario.js';

export interface Order {
  readonly seed: number;
  readonly isTraced: boolean;
}

process.on('message', async ({ seed, isTraced }: Order) => {
  const before = process.cpuUsage();
  const outcome = await simulate(seed, isTraced ? console.log : undefined);
  const { user, system } = process.cpuUsage(before);
  process.send?.({ ...outcome, cpuMs: (user + system) / 1_000 });
});
