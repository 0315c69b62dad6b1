/** `npm run fuzz -- TARGET`: checks the fast-check properties that TARGET.ts in this folder exports, until time is up. */
import { randomInt } from 'node:crypto';
import { readdirSync } from 'node:fs';
import { setImmediate } from 'node:timers/promises';
import { Argument, Command, InvalidArgumentError } from 'commander';
import fc from 'fast-check';
import { runMain } from '../support/script.js';

const CASES_PER_SEED = 200;

const TARGETS = readdirSync(new URL('.', import.meta.url))
  .filter((name) => name.endsWith('.ts') && name !== 'main.ts')
  .map((name) => name.slice(0, -'.ts'.length));

function nonNegative(text: string): number {
  if (!/^\d+(\.\d+)?$/.test(text)) throw new InvalidArgumentError('Give a number.');
  return Number(text);
}

await runMain(async (interrupted) => {
  const command = new Command('npm run fuzz --')
    .addArgument(new Argument('<target>', 'the reader to fuzz').choices(TARGETS))
    .option('--minutes <n>', 'how long to run; 0 runs one seed', nonNegative, 1)
    .option('--seed <n>', 'the first seed (default: a random one)', nonNegative)
    .parse();
  const [target] = command.args;
  const { minutes, seed: firstSeed = randomInt(2 ** 30) } = command.opts<{ minutes: number; seed?: number }>();
  const { properties } = (await import(`./${target}.js`)) as { properties: Record<string, fc.IRawProperty<unknown>> };

  const endsAt = performance.now() + minutes * 60_000;
  let [seed, cases] = [firstSeed, 0];
  do {
    for (const [name, property] of Object.entries(properties)) {
      const run = await fc.check(property, { seed, numRuns: CASES_PER_SEED, includeErrorInReport: true });
      cases += run.numRuns;
      if (!run.failed) continue;
      console.log(`Failed: ${name}\n${fc.defaultReportMessage(run)}`);
      console.log(`Replay: npm run fuzz -- ${target} --seed ${seed} --minutes 0`);
      process.exitCode = 1;
      return;
    }
    seed++;
    // A signal is handled only when the event loop turns.
    await setImmediate();
  } while (performance.now() < endsAt && !interrupted.aborted);
  console.log(`${cases} cases passed, from seeds ${firstSeed} to ${seed - 1}.`);
});
