import { spawnSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { mkdirSync, readdirSync, readFileSync, statSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { announce, ensureToken } from '../../src/api/home-files.js';
import { BIN, cli, startDaemon, tempFolder } from '../support/daemon.js';

function storeBytes(home: string): number {
  const store = join(home, 'store');
  const sizeOf = (name: string) => statSync(join(store, name), { throwIfNoEntry: false })?.size ?? 0;
  return readdirSync(store).reduce((sum, name) => sum + sizeOf(name), 0);
}

it('prunes from the command line, and gives the space back', async () => {
  const { home, client } = await startDaemon();
  client.work(() => randomBytes(1_000_000).toString('base64'));
  const { chain_id } = await client.summon({ goal: 'Bulk', steps: [{ step_id: 't', description: 'Much.' }] });
  await client.waitForChain(chain_id);
  const before = storeBytes(home);

  expect((await cli(home, 'prune')).stdout).toBe('Nothing to remove that ended at least 30d ago.\n');
  expect(await cli(home, 'prune', '--older-than', '30')).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/unit/),
  });
  expect((await cli(home, 'prune', '--older-than', '0', '--room', 'misspelt')).code).toBe(1);
  const dry = await cli(home, 'prune', '--older-than', '0', '--dry-run');
  expect(dry.stdout).toMatch(/^Would remove 1 chain and 0 missions: \d+ commits, 1 blob, 1.3 MiB/);
  expect(await client.listChains()).toHaveLength(1);

  const { stdout } = await cli(home, 'prune', chain_id.slice(6, 12), '--yes', '--json');
  expect(JSON.parse(stdout)).toMatchObject({ removed: [{ id: chain_id }], blobs: 1 });
  expect(storeBytes(home)).toBeLessThan(before / 10);
  expect((await cli(home, 'chain', 'show', chain_id)).stderr).toMatch(/was pruned from this node/);
}, 60_000);

it("prunes a running mission's old cycles, and says where verifying begins", async () => {
  const { home, client } = await startDaemon();
  const steps = [{ step_id: 't', description: 'Little.' }];
  const { id } = await client.createMission({ goal: 'Long', policy: 'autonomous', cadence: { intervalMs: 1 }, steps });
  for (let cycle = 1; cycle <= 4; cycle++) {
    await expect.poll(() => client.getPendingSteps()).toHaveLength(1);
    await client.claimStep('t');
    await client.submitStep('t', { memo: 'done' });
  }
  expect((await cli(home, 'prune', id, '--yes')).stdout).toMatch(/^Removed 3 old cycles: \d+ commits, 0 blobs, /);
  expect((await cli(home, 'verify', id)).stdout).toMatch(
    /^Verified.*\nChecked from commit \d+, in cycle 4\. What came/,
  );
  expect((await cli(home, 'chain', 'show', `${id}.3`)).stderr).toMatch(/was pruned.* from 4 on/);
}, 60_000);

it.each([
  ['--retention', '0s', '1s'],
  ['--lease', '5', '100ms'],
])('refuses %s %s under the name of the flag', async (flag, value, least) => {
  const stderr = expect.stringMatching(`${flag} .*at least ${least}`);
  expect(await cli(tempFolder(), 'start', flag, value)).toMatchObject({ code: 2, stderr });
});

it('prunes by itself with a retention in its config file', async () => {
  const home = tempFolder();
  writeFileSync(join(home, 'config.yaml'), 'retention: 30\n');
  expect(await cli(home, 'start')).toMatchObject({ code: 2, stderr: expect.stringMatching(/retention: .*unit/) });
  writeFileSync(join(home, 'config.yaml'), 'retention: 5s\n');
  const { client } = await startDaemon([], home);
  client.work(() => 'done');
  const summon = () => client.summon({ goal: 'Brief', steps: [{ step_id: 't', description: 'Little.' }] });
  await client.waitForChain((await summon()).chain_id);
  await expect.poll(() => client.listChains(), { timeout: 30_000 }).toEqual([]);
}, 60_000);

it('prunes old runs with no daemon, and spares recent ones, running ones and folders that are no run', async () => {
  const home = tempFolder();
  const [old, recent, running] = ['aaaaaa', 'bbbbbb', 'cccccc'].map((end) => `0123456789ab-1-${end}`);
  for (const name of [old, recent, running, 'mine']) {
    const agent = join(home, 'runs', name, 'agent-1');
    mkdirSync(agent, { recursive: true });
    if (name === running) await Promise.all([ensureToken(agent), announce(agent, 'http://127.0.0.1:1')]);
    if (name !== recent) utimesSync(agent, 1, 1);
    utimesSync(join(agent, '..'), 1, 1);
  }
  expect((await cli(home, 'prune', '--dry-run')).stdout).toBe('Would remove what was kept of 1 run.\n');
  expect((await cli(home, 'prune')).stdout).toBe('Removed what was kept of 1 run.\n');
  expect(readdirSync(join(home, 'runs')).sort()).toEqual([recent, running, 'mine']);
});

it.runIf(process.platform === 'linux')('does not take a person whose stderr is redirected for a script', () => {
  const home = tempFolder();
  const run = join(home, 'runs', '0123456789ab-1-aaaaaa');
  mkdirSync(run, { recursive: true });
  utimesSync(run, 1, 1);
  const env = { ...process.env, SOCIETY_HOME: home, NODE: process.execPath, BIN };
  const onTerminal = (flags: string) =>
    spawnSync('script', ['-qec', `"$NODE" "$BIN" prune ${flags} 2>log`, '/dev/null'], { cwd: home, env }).status;

  expect(onTerminal('')).toBe(2);
  expect(readFileSync(join(home, 'log'), 'utf8')).toContain('Add --yes');
  expect(readdirSync(join(home, 'runs'))).toHaveLength(1);
  expect(onTerminal('--yes')).toBe(0);
  expect(readdirSync(join(home, 'runs'))).toEqual([]);
});
