/** `npm run mesh`: daemons on loopback in one private room, to try things on. */
import { resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { Command } from 'commander';
import { addContainmentFlags, type ContainmentFlags, commandArgs } from '../../src/cli/containment-flags.js';
import { SocietyError } from '../../src/errors.js';
import { runMain, USER_CWD } from '../support/script.js';
import { sendOrder, show } from './control.js';
import { ORDERS } from './orders.js';

const DEFAULT_FOLDER = fileURLToPath(new URL('../../.mesh', import.meta.url));

const program = new Command('npm run mesh --')
  .description(`Start N daemons (3 by default), or give a running mesh an order: ${ORDERS}.`)
  .argument('[N | order...]')
  .option('--dir <folder>', 'where the homes are kept from one run to the next', DEFAULT_FOLDER)
  .option('--exec <command>', 'what each daemon runs for a step; without it, steps are taken by hand')
  .exitOverride(({ exitCode }) => process.exit(exitCode && 2));
addContainmentFlags(program).parse();

await runMain(async (interrupted) => {
  const flags = program.opts<ContainmentFlags & { dir: string; exec?: string }>();
  const { dir, exec } = flags;
  const folder = resolve(USER_CWD, dir);
  const words = program.args.join(' ') || '3';
  if (!Number.isNaN(Number(words))) {
    // Loaded late, since an order needs none of the SDK.
    const { serve } = await import('./serve.js');
    return serve(
      folder,
      Number(words),
      [...commandArgs(flags), ...(exec === undefined ? [] : [`--cwd=${USER_CWD}`])],
      interrupted,
    );
  }
  if (exec !== undefined) throw new SocietyError('invalid_input', '--exec is for starting a mesh, not for an order.');
  const reply = await sendOrder(folder, words);
  show(reply);
  if (!reply.ok) process.exitCode = 1;
});
