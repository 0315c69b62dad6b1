import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { LocalMesh } from '../../src/cli/mesh/local-mesh.js';
import { tell } from '../../src/cli/terminal/streams.js';
import { messageOf, SocietyError } from '../../src/errors.js';
import { type Reply, show, takeOrders } from './control.js';
import { describe, ORDERS, obey } from './orders.js';

const MAX_AGENTS = 100;

export async function serve(folder: string, count: number, args: string[], interrupted: AbortSignal): Promise<void> {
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
