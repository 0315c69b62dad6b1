/** Runs Vitest for tests that need network namespaces. It outlives Vitest, which runs no hooks on Ctrl-C, in order to clean up. */
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { messageOf } from '../../../src/errors.js';
import { Namespace, uniqueName } from './namespace.js';

const ROOT = fileURLToPath(new URL('../../..', import.meta.url));

/** The start of the name of every namespace that this run makes. */
export const RUN = uniqueName('society');

/** `packages` names Debian's package for each tool that the tests need. `use` tries what they will do in a namespace. */
export function reasonToSkip(packages: Record<string, string>, use: (trial: Namespace) => void): string | undefined {
  if (process.platform !== 'linux') return 'network namespaces need Linux';
  if (process.getuid?.() !== 0) return 'only root can make network namespaces';
  for (const [tool, name] of Object.entries(packages)) {
    if (spawnSync(tool, ['-V']).error) return `there is no "${tool}" command; install ${name}`;
  }
  let trial: Namespace | undefined;
  try {
    trial = Namespace.create(`${RUN}-trial`);
    use(trial);
    return undefined;
  } catch (error) {
    return `this system refused a trial namespace. ${messageOf(error).trim().replaceAll('\n', ': ')}`;
  } finally {
    trial?.remove();
  }
}

/** `wrap` is given Vitest's command line and a temporary folder, and returns the command line to run. */
export async function runVitest(config: string, wrap: (vitest: string[], folder: string) => string[]): Promise<number> {
  const folder = mkdtempSync(join(tmpdir(), 'society-'));
  try {
    const vitest = [process.execPath, 'node_modules/vitest/vitest.mjs', 'run', '--config', config];
    const [program = '', ...args] = wrap([...vitest, ...process.argv.slice(2)], folder);
    const child = spawn(program, args, {
      cwd: ROOT,
      stdio: ['ignore', 'inherit', 'inherit'],
      // A group of its own, so that its workers end with it and make nothing more during the sweep.
      detached: true,
    });
    const interrupt = () => {
      if (child.exitCode === null && child.signalCode === null) process.kill(-(child.pid as number), 'SIGKILL');
    };
    for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, interrupt);
    const [code] = await once(child, 'exit');
    return code ?? 1;
  } finally {
    for (const namespace of Namespace.startingWith(RUN)) namespace.remove();
    rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
  }
}
