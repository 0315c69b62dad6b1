/** `npm run mesh`: daemons on loopback in one private room, to try things on. */
import { once } from 'node:events';
import { resolve } from 'node:path';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { Command } from 'commander';
import { LocalMesh } from '../../src/cli/mesh/local-mesh.js';
import { tell } from '../../src/cli/terminal/streams.js';
import { messageOf, SocietyError } from '../../src/errors.js';
import { runMain, USER_CWD } from '../support/script.js';
import { type Reply, sendOrder, takeOrders } from './control.js';
import { describe, ORDERS, obey } from './orders.js';

const DEFAULT_FOLDER = fileURLToPath(new URL('../../.mesh', import.meta.url));
const MAX_AGENTS = 100;

function show({ ok, text }: Reply): void {
  if (ok) console.log(text);
  else tell(`error: ${text}`);
}

async function serve(folder: string, count: number, args: string[], interrupted: AbortSignal): Promise<void> {
  if (!Number.isInteger(count) || count < 1 || count > MAX_AGENTS) {
    throw new SocietyError('invalid_input', `A mesh has from 1 to ${MAX_AGENTS} agents, not ${count}.`);
  }
  const agent = (number: number) => ({ name: `agent-${number}`, args });
  const mesh = await LocalMesh.start(folder, [
    agent(1),
    ...Array.from({ length: count - 1 }, (_, at) => agent(at + 2)),
  ]);
  mesh.crashed.addEventListener('abort', () => tell(messageOf(mesh.crashed.reason)));

  const quit = new AbortController();
  const ended = AbortSignal.any([interrupted, quit.signal]);
  // One at a time, so that a restart cannot overlap another or outlive the mesh.
  let latest: Promise<unknown> = Promise.resolve();
  function answer(line: string): Promise<Reply> {
    const reply = latest
      .then(() => (ended.aborted ? 'The mesh is stopping.' : obey(mesh, line, () => quit.abort())))
      .then(
        (text) => ({ ok: true, text }),
        (error: unknown) => ({ ok: false, text: messageOf(error) }),
      );
    latest = reply;
    return reply;
  }

  // The mesh outlives its input, so that it can run in the background.
  const typed = createInterface(process.stdin).on('line', (line) => line.trim() && answer(line).then(show));
  try {
    const server = await takeOrders(folder, answer);
    console.log(`${describe(mesh)}\n\nReady. Type ${ORDERS}; or, from another terminal: npm run mesh -- stop agent-1`);
    if (!ended.aborted) await once(ended, 'abort');
    server.close();
  } finally {
    typed.close();
    process.stdin.destroy();
    await latest;
    await mesh.close();
  }
}

const program = new Command('npm run mesh --')
  .description(`Start N daemons (3 by default), or give a running mesh an order: ${ORDERS}.`)
  .argument('[N | order...]')
  .option('--dir <folder>', 'where the homes are kept from one run to the next', DEFAULT_FOLDER)
  .option('--exec <command>', 'what each daemon runs for a step; without it, steps are taken by hand')
  .exitOverride(({ exitCode }) => process.exit(exitCode && 2))
  .parse();

await runMain(async (interrupted) => {
  const { dir, exec } = program.opts<{ dir: string; exec?: string }>();
  const folder = resolve(USER_CWD, dir);
  const words = program.args.join(' ') || '3';
  if (!Number.isNaN(Number(words))) {
    return serve(folder, Number(words), exec === undefined ? [] : [`--exec=${exec}`, `--cwd=${USER_CWD}`], interrupted);
  }
  if (exec !== undefined) throw new SocietyError('invalid_input', '--exec is for starting a mesh, not for an order.');
  const reply = await sendOrder(folder, words);
  show(reply);
  if (!reply.ok) process.exitCode = 1;
});
