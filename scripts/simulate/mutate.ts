/** `npm run simulate:mutants`: shows that the simulator finds a violation when a safeguard is removed. */
import { runMain } from '../support/script.js';
import { MUTATIONS } from './mutations.js';
import { readOptions } from './options.js';
import { type Batch, type Report, runSeeds } from './pool.js';

async function firstFailure(batch: Omit<Batch, 'onReport'>): Promise<Report | undefined> {
  const failures: Report[] = [];
  await runSeeds({
    ...batch,
    onReport(report) {
      if (report.violation) failures.push(report);
      return failures.length === 0;
    },
  });
  return failures.sort((a, b) => a.seed - b.seed)[0];
}

await runMain(async (signal) => {
  const batch = { ...readOptions('1-1000'), signal };
  for (const mutation of MUTATIONS) {
    const found = await firstFailure({ ...batch, mutation });
    if (!found) {
      console.log(`Without ${mutation.without}: NOT FOUND in seeds ${batch.first}-${batch.last}.`);
      process.exitCode = 1;
      continue;
    }
    const { seed, violation } = found;
    if (await firstFailure({ ...batch, first: seed, last: seed }))
      throw new Error(`Seed ${seed} fails with nothing removed. Replay it: npm run simulate -- --seed ${seed}`);
    console.log(`Without ${mutation.without}: found by seed ${seed}.\n  ${violation}`);
  }
});
