/** What the scripts and examples share. */
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { ignoreClosedPipes, tell } from '../../src/cli/terminal/streams.js';
import { messageOf, SocietyError } from '../../src/errors.js';

/** npm runs a script in the project's root, but a path means what it did where the user typed it. */
export const USER_CWD = process.env.INIT_CWD ?? process.cwd();

/**
 * Runs `main` with a signal that aborts on Ctrl-C, and turns its failure into one line and an exit code.
 * A repeated signal changes nothing, because one Ctrl-C arrives twice: from the terminal, and from npm.
 */
export async function runMain(main: (interrupted: AbortSignal) => Promise<void>): Promise<void> {
  const interrupted = new AbortController();
  for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP']) {
    process.on(name, () => interrupted.abort(new SocietyError('aborted', 'Interrupted.')));
  }
  ignoreClosedPipes();
  try {
    await main(interrupted.signal);
  } catch (thrown) {
    const error: unknown = interrupted.signal.reason ?? thrown;
    tell(`error: ${messageOf(error)}`);
    process.exitCode = error instanceof SocietyError && error.code === 'invalid_input' ? 2 : 1;
  }
}

export async function inTemporaryFolder<Value>(use: (folder: string) => Promise<Value>): Promise<Value> {
  const folder = await mkdtemp(join(tmpdir(), 'society-'));
  try {
    return await use(folder);
  } finally {
    await rm(folder, { recursive: true, force: true, maxRetries: 5 });
  }
}
