/** `npm run test:network`. It outlives Vitest, which runs no hooks on Ctrl-C, in order to clean up after it. */
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { messageOf } from '../../src/errors.js';
import { Namespace, RUN_VARIABLE, uniqueName } from './support/namespace.js';

const ROOT = fileURLToPath(new URL('../..', import.meta.url));
const VITEST = ['node_modules/vitest/vitest.mjs', 'run', '--config', 'vitest.network.config.ts'];
const PACKAGES = { ip: 'iproute2', ss: 'iproute2', nft: 'nftables' };

const run = uniqueName('society');

function reasonToSkip(): string | undefined {
  if (process.platform !== 'linux') return 'network namespaces need Linux';
  if (process.getuid?.() !== 0) return 'only root can make network namespaces';
  for (const [tool, name] of Object.entries(PACKAGES)) {
    if (spawnSync(tool, ['-V']).error) return `there is no "${tool}" command; install ${name}`;
  }
  let trial: Namespace | undefined;
  try {
    trial = Namespace.create(`${run}-trial`);
    trial.nft('table ip trial');
    return undefined;
  } catch (error) {
    return `this system refused a trial namespace. ${messageOf(error).trim().replaceAll('\n', ': ')}`;
  } finally {
    trial?.remove();
  }
}

async function runTests(): Promise<number> {
  const folder = mkdtempSync(join(tmpdir(), 'society-network-'));
  const vitest = spawn(process.execPath, [...VITEST, ...process.argv.slice(2)], {
    cwd: ROOT,
    env: { ...process.env, TMPDIR: folder, [RUN_VARIABLE]: run },
    stdio: ['ignore', 'inherit', 'inherit'],
    // A group of its own, so that its workers end with it and make nothing more during the sweep.
    detached: true,
  });
  const interrupt = () => {
    if (vitest.exitCode === null && vitest.signalCode === null) process.kill(-(vitest.pid as number), 'SIGKILL');
  };
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, interrupt);
  try {
    const [code] = await once(vitest, 'exit');
    return code ?? 1;
  } finally {
    for (const namespace of Namespace.startingWith(run)) namespace.remove();
    rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
  }
}

const reason = reasonToSkip();
if (reason) console.log(`The network tests were SKIPPED: ${reason}.`);
else process.exitCode = await runTests();
