/** Runs the three workloads, alone or beside the other engines, and measures their lower bound. */
import { inTemporaryFolder } from '../support/script.js';
import { compare, WARM_UP_ROUNDS } from './compare.js';
import type { Engine } from './engine.js';
import { measureFloor } from './floor/floor.js';
import { preparePeers, startBullMq, startLangGraph } from './peers/start.js';
import { comparisonTable, floorTable, format } from './report.js';
import { inScope } from './scope.js';
import { startSociety } from './society/start.js';
import { CONCURRENCY, WORKERS } from './workloads.js';

interface SpeedOptions {
  peers: boolean;
  rounds: number;
  /** Prints each run's score as it comes. */
  verbose: boolean;
  signal: AbortSignal;
  log(line: string): void;
}

export async function runSpeed({ peers, rounds, verbose, signal, log }: SpeedOptions) {
  const versions = peers ? await preparePeers(signal) : undefined;
  return inTemporaryFolder(async (folder) => {
    log(`One submitter and ${WORKERS} worker processes at concurrency ${CONCURRENCY}, all synced to ${folder}`);
    if (versions) {
      const parts = Object.entries(versions).map(([name, version]) => `${name} ${version}`);
      log(`${parts.join(', ')}. LangGraph runs in one process.`);
    }
    log(`The median of ${rounds} rounds, after ${WARM_UP_ROUNDS} to warm up. Cold is the first of those.`);

    const workloads = await inScope(signal, async (scope) => {
      const engines: Engine[] = [await startSociety(scope, folder)];
      if (peers) engines.push(await startBullMq(scope, folder), await startLangGraph(scope, folder));
      return compare(engines, {
        rounds,
        signal,
        onScore: ({ round, workload, engine, score }) => {
          if (verbose)
            console.error(`Round ${round + 1}, ${workload.name}, ${engine}: ${format(score)} ${workload.unit}`);
        },
      });
    });
    log(comparisonTable(workloads));
    const floor = await inScope(signal, (scope) => measureFloor(scope, folder));
    log(`\n${floorTable(floor)}`);
    return { versions, workloads, floor };
  });
}
