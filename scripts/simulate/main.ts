/** `npm run simulate`: the real node under seeded faults. */
import { runMain } from '../support/script.js';
import { readOptions } from './options.js';
import { runSeeds } from './pool.js';
import { addTo, type Totals } from './recorder.js';

const SEEDS_PER_PROGRESS_LINE = 250;

await runMain(async (signal) => {
  const totals: Totals = {};
  let [seeds, failures, cpuMs] = [0, 0, 0];
  await runSeeds({
    ...readOptions('1-100'),
    signal,
    onReport(report) {
      addTo(totals, report.totals);
      cpuMs += report.cpuMs;
      if (report.violation) {
        failures++;
        console.log(
          `Seed ${report.seed} failed. ${report.violation}\n  Replay: npm run simulate -- --seed ${report.seed}`,
        );
      }
      if (++seeds % SEEDS_PER_PROGRESS_LINE === 0)
        console.log(`${seeds} seeds run, ${failures} failed, ${Math.round(cpuMs / 1_000)} s of CPU`);
      return true;
    },
  });
  for (const name of Object.keys(totals).sort()) console.log(`${String(totals[name]).padStart(10)}  ${name}`);
  console.log(`${seeds - failures} of ${seeds} seeds passed, at ${Math.round(cpuMs / seeds)} ms of CPU each.`);
  if (failures > 0) process.exitCode = 1;
});
