/** A process that runs each seed that it is sent, and answers with the outcome. */
import { simulate } from './simulate.js';

export interface SeedRequest {
  readonly seed: number;
  readonly isTraced: boolean;
}

/** An error that escapes a node would end a real process, so it fails the seed that is running. */
let escaped: string | undefined;
process.on('unhandledRejection', (error) => {
  escaped ??= `Unhandled rejection: ${error instanceof Error ? error.stack : error}`;
});

process.on('message', async ({ seed, isTraced }: SeedRequest) => {
  escaped = undefined;
  const before = process.cpuUsage();
  const outcome = await simulate(seed, isTraced ? console.log : undefined);
  const { user, system } = process.cpuUsage(before);
  process.send?.({ ...outcome, violation: outcome.violation ?? escaped, cpuMs: (user + system) / 1_000 });
});
