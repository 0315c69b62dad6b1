import { join } from 'node:path';
import { expect, test } from 'vitest';
import { cli, isRunning, PATIENTLY, tempFolder } from './support/daemon.js';
import { pidsIn, startScript } from './support/program.js';

test('npm run mesh starts daemons that can be talked to, stopped, restarted and ended', async () => {
  const folder = tempFolder();
  const { child, output, finished } = startScript('mesh', ['2', '--dir', folder]);
  const order = (...words: string[]) => startScript('mesh', [...words, '--dir', folder]).finished;
  const peers = async () => JSON.parse((await cli(join(folder, 'agent-1'), 'peers', '--json')).stdout);
  await expect.poll(() => output.stdout, PATIENTLY).toContain('Ready.');
  expect(output.stdout).toContain(`--home ${join(folder, 'agent-2')} status`);
  const [{ did }] = await peers();
  expect(output.stdout).toContain(did);

  child.stdin.end('stop agent-2\n');
  await expect.poll(() => output.stdout, PATIENTLY).toContain('agent-2 has stopped.');
  expect(pidsIn(output.stdout).map(isRunning)).toEqual([true, false]);

  const restarted = await order('restart', 'agent-2');
  expect(pidsIn(restarted.stdout).map(isRunning)).toEqual([true]);
  expect(await peers()).toMatchObject([{ did, name: 'agent-2' }]);
  expect(await order('stop', 'nobody')).toMatchObject({ code: 1, stderr: expect.stringContaining('"nobody"') });

  expect(await order('quit')).toMatchObject({ code: 0 });
  expect(await finished).toMatchObject({ code: 0, stderr: '' });
  expect(pidsIn(output.stdout + restarted.stdout).filter(isRunning)).toEqual([]);
  expect(await order('list')).toMatchObject({ code: 1, stderr: expect.stringContaining('No mesh is running') });
});

test('npm run mesh refuses a count that makes no sense', async () => {
  const { code, stderr } = await startScript('mesh', ['0', '--dir', tempFolder()]).finished;
  expect([code, stderr]).toEqual([2, 'error: A mesh has from 1 to 100 agents, not 0.\n']);
});
