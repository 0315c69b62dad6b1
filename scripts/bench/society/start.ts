/** One leader and its workers, through the public SDK of the build: default settings, a process and a home each. */
import { join } from 'node:path';
import { type Child, startChild } from '../child.js';
import { checkedEngine, type Engine, type Runner } from '../engine.js';
import { times } from '../numbers.js';
import type { Scope } from '../scope.js';
import { WORKERS } from '../workloads.js';
import type { Leader } from './leader.js';

export interface Society extends Engine {
  readonly invite: string;
  readonly leader: Child<Leader>;
  readonly workers: Child<Runner>[];
}

export async function startSociety(scope: Scope, folder: string): Promise<Society> {
  const leader = await startChild<Leader>(scope, new URL('./leader.ts', import.meta.url), {
    home: join(folder, 'leader'),
  });
  const invite = await leader.call('invite');
  const startWorker = (at: number) =>
    startChild<Runner>(scope, new URL('./worker.ts', import.meta.url), { home: join(folder, `worker-${at}`), invite });
  const workers = await Promise.all(times(WORKERS, startWorker));
  await leader.call('waitForPeers', WORKERS);
  return { ...checkedEngine('society-node', leader, workers), invite, leader, workers };
}
