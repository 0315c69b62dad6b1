/** Runs the workloads, alone or beside the other engines, counts their operations and measures their lower bound. */
import { inTemporaryFolder } from '../support/script.js';
import { compare } from './compare.js';
import type { Counts } from './counter.js';
import type { Engine } from './engine.js';
import { measureFloor } from './floor/floor.js';
import { preparePeers, startBullMq, startLangGraph } from './peers/start.js';
import { comparisonTable, countTable, floorTable, format } from './report.js';
import { inScope } from './scope.js';
import { countWork, profileWork } from './society/inspect.js';
import { startSociety } from './society/start.js';
import { CONCURRENCY, WORKERS, WORKLOADS, type Workload } from './workloads.js';

interface SpeedOptions {
  peers: boolean;
  workloads: Workload[];
  warmUp: number;
  rounds: number;
  /** A folder for CPU profiles. */
  profile?: string;
  /** Prints each run's score as it comes. */
  verbose: boolean;
  signal: AbortSignal;
  log(line: string): void;
}

export async function runSpeed({ peers, workloads, warmUp, rounds, profile, verbose, signal, log }: SpeedOptions) {
  const versions = peers ? await preparePeers(signal) : undefined;
  return inTemporaryFolder(async (folder) => {
    log(`One submitter and ${WORKERS} worker processes at concurrency ${CONCURRENCY}, all synced to ${folder}`);
    if (versions) {
      const parts = Object.entries(versions).map(([name, version]) => `${name} ${version}`);
      log(`${parts.join(', ')}. LangGraph runs in one process.`);
    }
    log(`The median of ${rounds} rounds, after ${warmUp} to warm up. Cold is the first of all.`);
    log(
      'Processor is in ms a step, over all processes until they are idle. Afterwards is its part after the timed work.',
    );

    const figures = await inScope(signal, async (scope) => {
      const society = await startSociety(scope, folder);
      const engines: Engine[] = [society];
      if (peers) engines.push(await startBullMq(scope, folder), await startLangGraph(scope, folder));
      const comparisons = await compare(engines, {
        workloads,
        warmUp,
        rounds,
        signal,
        onScore: ({ round, workload, engine, score }) => {
          if (verbose)
            console.error(`Round ${round + 1}, ${workload.name}, ${engine}: ${format(score)} ${workload.unit}`);
        },
      });
      log(comparisonTable(comparisons));

      // Counting and profiling have runs of their own, so that they slow no timed one.
      const counts: Record<string, Counts> = {};
      for (const { name, work } of workloads) counts[name] = await countWork(society, work, signal);
      log(`\n${countTable(counts)}`);
      if (profile) {
        for (const workload of workloads) await profileWork(society, workload, { rounds, folder: profile, signal });
        log(`\nWrote CPU profiles of ${rounds} more rounds to ${profile}`);
      }
      return { versions, workloads: comparisons, counts };
    });
    if (workloads.length < WORKLOADS.length) return figures;
    const floor = await inScope(signal, (scope) => measureFloor(scope, folder));
    log(`\n${floorTable(floor)}`);
    return { ...figures, floor };
  });
}
