/** Untimed runs that show where the time goes. Each goes on after the work has ended, to include what the nodes defer. */
import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { type Counts, perStep } from '../counter.js';
import { waitUntilIdle } from '../idle.js';
import type { Work, Workload } from '../workloads.js';
import type { Society } from './start.js';

const PROFILED_AFTERWARDS_MS = 1_000;

export async function countWork(society: Society, work: Work, signal: AbortSignal): Promise<Counts> {
  const nodes = [society.leader, ...society.workers];
  await Promise.all(nodes.map((node) => node.probe('startCounting')));
  await society.run(work);
  await waitUntilIdle(society, signal);
  return perStep(await Promise.all(nodes.map((node) => node.probe('stopCounting'))), work);
}

export async function profileWork(
  society: Society,
  { id, work }: Workload,
  { rounds, folder, signal }: { rounds: number; folder: string; signal: AbortSignal },
): Promise<void> {
  const nodes = [society.leader, ...society.workers];
  await mkdir(folder, { recursive: true });
  await Promise.all(nodes.map((node) => node.probe('startProfile')));
  for (let round = 0; round < rounds; round++) await society.run(work);
  // The profiler's own thread would keep the nodes from ever counting as idle.
  await sleep(PROFILED_AFTERWARDS_MS, undefined, { signal });
  const fileOf = (at: number) => join(folder, `${id}-${at === 0 ? 'leader' : `worker-${at}`}.cpuprofile`);
  await Promise.all(nodes.map((node, at) => node.probe('saveProfile', fileOf(at))));
}
