/** The Python package as a user gets it. `npm run test:install` covers the copy in the npm package. */
import { execFile } from 'node:child_process';
import { existsSync, readdirSync, readFileSync, realpathSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { beforeAll, describe, expect, test } from 'vitest';
import { ORIGINS } from '../../scripts/install-check/origins.js';
import { strangersShell } from '../../scripts/install-check/shell.js';
import { ROOT } from '../docs/pages.js';
import { PATIENTLY, startDaemon, type TestDaemon, tempFolder } from '../support/daemon.js';
import { cachedVenv, freshVenv, INSTALL_MS, skipsWithoutPython } from '../support/python.js';
import { startPython } from './support/python-process.js';

const PINS = join(ROOT, 'python/requirements-dev.txt');

async function wheel(): Promise<string> {
  const folder = tempFolder();
  const { python } = await cachedVenv([]);
  await promisify(execFile)(python, ['-m', 'pip', 'wheel', '--no-deps', '--wheel-dir', folder, join(ROOT, 'python')]);
  return join(folder, readdirSync(folder)[0] ?? '');
}

async function gitUrl(): Promise<string> {
  return `${await ORIGINS.git(strangersShell(tempFolder(), AbortSignal.timeout(INSTALL_MS)))}#subdirectory=python`;
}

describe.skipIf(skipsWithoutPython('the installs of the Python package'))('in a fresh virtual environment', () => {
  let typescript: TestDaemon;
  let python: TestDaemon;
  beforeAll(async () => {
    typescript = await startDaemon(['--capability', 'typescript']);
    const { invite } = await typescript.client.createRoom('menu');
    await typescript.client.useRoom('menu');
    python = await startDaemon(['--capability', 'python', '--room', invite, ...typescript.peerArgs]);
    typescript.client.work(({ kind, inputs }) => {
      if (kind !== 'review') return 'Two euros';
      return inputs[0]?.artifacts.length
        ? { decision: 'approve' }
        : { decision: 'request_revision', feedback: 'No logo.' };
    });
  });

  test.each([
    { origin: 'a wheel', make: wheel },
    { origin: 'a git URL', make: gitUrl },
  ])('from $origin, a Python worker completes a reviewed chain with a TypeScript one', async ({ make }) => {
    const folder = realpathSync(tempFolder());
    // As constraints, the pins install nothing that the package does not ask for.
    const venv = await freshVenv(folder, ['--no-compile', '--constraint', PINS, await make()]);
    const worker = startPython(venv, ['-I', join(ROOT, 'test/interop/support/reviewing_worker.py')], {
      SOCIETY_HOME: python.home,
    });

    const { client } = typescript;
    const by = (capability: string) => ({ requirements: { capabilities: [capability] } });
    const { chain_id } = await client.summon({
      goal: 'A menu',
      steps: [
        { step_id: 'menu', description: 'Write it', ...by('python') },
        { step_id: 'check_menu', kind: 'review', description: 'Check it', depends_on: ['menu'], ...by('typescript') },
        { step_id: 'price', description: 'Price it', depends_on: ['check_menu'], ...by('typescript') },
        { step_id: 'check_price', kind: 'review', description: 'Check it', depends_on: ['price'], ...by('python') },
      ],
    });
    const chain = await worker.during(() => client.waitForChain(chain_id, { timeoutMs: PATIENTLY.timeout }));

    const [inPython, inTypeScript] = [{ assigned_to: python.client.did }, { assigned_to: client.did }];
    expect(chain).toMatchObject({
      status: 'completed',
      steps: [
        { ...inPython, result: { memo: 'Café crème' } },
        { ...inTypeScript, history: [{ decision: 'request_revision' }, { decision: 'approve' }] },
        inTypeScript,
        { ...inPython, result: { decision: 'approve', memo: 'Python read: Two euros' } },
      ],
    });
    const logo = await client.saveArtifact(chain.steps[0]?.result?.artifacts[0]?.cid ?? '', join(folder, 'logo.bin'));
    expect([...readFileSync(logo.path)]).toEqual([...Array(256).keys()]);
    expect(await client.verify(chain_id)).toEqual({ ok: true, problems: [] });

    worker.child.stdin.end();
    expect({ code: await worker.exited, stderr: worker.output.stderr }).toEqual({ code: 0, stderr: '' });
    const installed = dirname(worker.output.stdout.trim());
    expect(installed).toContain(folder);
    expect(existsSync(join(installed, 'py.typed'))).toBe(true);
  });
});
