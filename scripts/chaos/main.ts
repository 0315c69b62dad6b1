/** `npm run chaos`: real daemons on loopback are killed, frozen, restored and damaged under load, and must lose nothing. */
import { randomInt } from 'node:crypto';
import { setMaxListeners } from 'node:events';
import { mkdir } from 'node:fs/promises';
import { resolve } from 'node:path';
import { Command } from 'commander';
import { SocietyError } from '../../src/errors.js';
import { inTemporaryFolder, runMain, USER_CWD } from '../support/script.js';
import { runChaos } from './run.js';

const MAX_MINUTES = 24 * 60;
const VIOLATIONS_SHOWN = 50;

const options = new Command('npm run chaos --')
  .description('Kill, freeze, restore and damage five daemons under load, then check that nothing was lost.')
  .option('--minutes <n>', 'how long the faults go on', '10')
  .option('--seed <n>', 'seeds the faults and the load, though not the timing (default: random)')
  .option('--keep <folder>', "a new folder in which to leave the homes and the daemons' logs")
  .exitOverride(({ exitCode }) => process.exit(exitCode && 2))
  .parse()
  .opts<{ minutes: string; seed?: string; keep?: string }>();

// Every client's loop listens to one signal, which Node would take for a leak.
setMaxListeners(100);

await runMain(async (interrupted) => {
  const minutes = Number(options.minutes);
  const seed = Number(options.seed ?? randomInt(2 ** 31));
  if (!(minutes > 0 && minutes <= MAX_MINUTES))
    throw new SocietyError('invalid_input', `--minutes must be above 0, and at most ${MAX_MINUTES}.`);
  if (!Number.isSafeInteger(seed)) throw new SocietyError('invalid_input', '--seed must be a whole number.');
  const kept = options.keep === undefined ? undefined : resolve(USER_CWD, options.keep);
  if (kept !== undefined && (await mkdir(kept, { recursive: true })) === undefined)
    throw new SocietyError('invalid_input', `--keep must name a new folder, and ${kept} exists.`);

  console.log(`Chaos for ${minutes} min, with seed ${seed}`);
  const run = (folder: string) => runChaos({ folder, minutes, seed }, interrupted);
  const violations = await (kept === undefined ? inTemporaryFolder(run) : run(kept));
  for (const violation of violations.slice(0, VIOLATIONS_SHOWN)) console.log(`violation: ${violation}`);
  console.log(`Violations: ${violations.length}`);
  if (violations.length > 0) process.exitCode = 1;
});
