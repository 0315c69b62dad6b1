/** `npm run simulate:mutants`: shows that the simulator finds a violation when a safeguard is removed. */
import pLimit from 'p-limit';
import { runMain } from '../support/script.js';
import { MUTATIONS, type Mutation } from './mutations.js';
import { readOptions } from './options.js';
import { type Report, runSeeds } from './pool.js';
import { drawScenario } from './scenario.js';

function* seedsFor({ seed: recorded, needs }: Mutation, range: Iterable<number>): Generator<number> {
  yield recorded;
  for (const seed of range) if (seed !== recorded && (needs?.(drawScenario(seed)) ?? true)) yield seed;
}

async function catchMutant(mutation: Mutation, range: Iterable<number>, signal: AbortSignal) {
  let caught: Report | undefined;
  await runSeeds({
    seeds: seedsFor(mutation, range),
    jobs: 1,
    signal,
    mutation,
    onReport(report) {
      if (report.violation?.includes(`${mutation.breaks}:`)) caught = report;
      return !caught;
    },
  });
  return caught;
}

await runMain(async (signal) => {
  const { seeds, jobs } = readOptions('1-1000');
  const catchers = new Set<number>();
  await pLimit(jobs).map(MUTATIONS, async (mutation) => {
    const caught = await catchMutant(mutation, seeds, signal);
    if (!caught) {
      console.log(`Without ${mutation.without}: NOT CAUGHT. No seed broke ${mutation.breaks}.`);
      process.exitCode = 1;
      return;
    }
    catchers.add(caught.seed);
    const advice = caught.seed === mutation.seed ? '' : ' Record it in scripts/simulate/mutations.ts.';
    console.log(`Without ${mutation.without}: caught by seed ${caught.seed}.${advice}\n  ${caught.violation}`);
  });
  await runSeeds({
    seeds: catchers,
    jobs: 1,
    signal,
    onReport({ seed, violation }) {
      if (!violation) return true;
      console.log(`Seed ${seed} also fails with nothing removed. Replay it: npm run simulate -- --seed ${seed}`);
      process.exitCode = 1;
      return true;
    },
  });
});
