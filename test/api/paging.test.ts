import { beforeAll, expect, test } from 'vitest';
import { cli, startDaemon, type TestDaemon } from '../support/daemon.js';
import { startAssistant } from './mcp-client.js';

let daemon: TestDaemon;
beforeAll(async () => {
  daemon = await startDaemon();
});

const steps = [{ step_id: 'a', description: 'd', max_retries: 0 }];
const json = async (...args: string[]) => JSON.parse((await cli(daemon.home, ...args, '--json')).stdout);

test('pages of chains, finished and running, add up to the list, in either order and across a restart', async () => {
  const summon = async (goal: string, isCancelled: boolean) => {
    const { chain_id } = await daemon.client.summon({ goal, steps });
    if (isCancelled) await daemon.client.cancelChain(chain_id, 'Not needed');
  };
  for (let n = 0; n < 4; n++) await summon(n % 2 ? `Café ${n}` : `Tea ${n}`, n < 3);
  await daemon.client.close();
  await daemon.stop();
  daemon = await startDaemon([], daemon.home);
  const { client } = daemon;
  expect(await client.listChains({ limit: 1 })).toMatchObject([{ goal: 'Tea 0' }]);
  for (let n = 4; n < 7; n++) await summon(n % 2 ? `Café ${n}` : `Tea ${n}`, true);

  const all = await client.listChains();
  expect(all.map(({ goal }) => goal.at(-1)).join('')).toBe('0123456');
  for (const order of ['oldest', 'newest'] as const) {
    const first = await client.listChains({ order, limit: 4 });
    const rest = await client.listChains({ order, limit: 4, after: first.at(-1)?.chain_id });
    expect([first.length, ...first, ...rest]).toEqual([4, ...(order === 'oldest' ? all : all.toReversed())]);
  }
  expect(await client.listChains({ text: 'CAFE\u0301' })).toEqual([all[1], all[3], all[5]]);
  expect(await client.listChains({ text: 'café', status: 'cancelled', after: all[2]?.chain_id })).toEqual([all[5]]);
  expect(await client.listChains({ text: '.*' })).toEqual([]);
  await expect(client.listChains({ after: 'chain_0' })).rejects.toMatchObject({ code: 'not_found' });
  await expect(client.listChains({ limit: 0 })).rejects.toMatchObject({ code: 'invalid_input' });

  const page = await cli(daemon.home, 'chain', 'list', '--text', 'tea', '--limit', '2');
  expect(page.stdout).toMatch(/GOAL\n.*Tea 0\n.*Tea 2\n$/);
  const after = /--after (\S+)/.exec(page.stderr)?.[1] ?? '';
  expect(await json('chain', 'list', '--text', 'tea', '--after', after)).toEqual([all[4], all[6]]);
  await client.cancelChain(all[3]?.chain_id ?? '');
});

test('missions, their cycles and their checkpoints are paged and filtered', async () => {
  const { client } = daemon;
  const worker = client.work(({ cycle }) =>
    cycle === 4 ? { status: 'failed', memo: 'The Printer jammed' } : { memo: 'ok', frontier: [`Lead ${cycle}`] },
  );
  const { id } = await client.createMission({
    goal: 'Watch',
    policy: 'autonomous',
    steps,
    cadence: { intervalMs: 1 },
    maxCycles: 4,
  });
  const { cycles } = await client.waitForMission(id);
  await worker.stop();
  const other = await client.createMission({ goal: 'Other', name: 'nightly', steps });

  expect(await client.listMissions({ text: 'NIGHT' })).toMatchObject([{ id: other.id }]);
  expect(await client.listMissions({ limit: 1, lastCycles: 1 })).toMatchObject([{ id, cycles: [{ cycle: 4 }] }]);
  expect(await json('mission', 'list', '--after', id)).toMatchObject([{ id: other.id }]);
  expect((await client.getMission(id, { lastCycles: 0 })).cycles).toEqual([]);

  expect(await client.listCycles(id)).toEqual(cycles);
  expect(await client.listCycles(id, { text: 'printer' })).toEqual([cycles[3]]);
  expect(await client.listCycles(id, { status: 'completed', after: 2 })).toEqual([cycles[2]]);
  expect(await json('mission', 'cycles', id, '--order', 'newest', '--after', '4', '--limit', '1')).toEqual([cycles[2]]);

  expect(await client.listCheckpoints(id, { after: 2 })).toMatchObject([{ cycle: 3 }, { cycle: 4 }]);
  expect(await json('mission', 'checkpoints', id, '--text', 'lead 2')).toMatchObject([{ cycle: 2 }]);
});

test('an assistant pages from the newest', async () => {
  const assistant = await startAssistant('2.x', daemon.home, []);
  const newest = (await daemon.client.listChains({ text: 'tea' })).toReversed();
  expect(await assistant.call('list_chains', { text: 'tea', limit: 2 })).toEqual(newest.slice(0, 2));
  expect(await assistant.call('list_chains', { text: 'tea', after: newest[1]?.chain_id })).toEqual(newest.slice(2));
  const [{ id }] = await assistant.call('list_missions', { text: 'watch' });
  expect(await assistant.call('list_cycles', { id, limit: 1 })).toMatchObject([{ cycle: 1 }]);
  expect(await assistant.call('list_checkpoints', { id, after: 3 })).toMatchObject([{ cycle: 4 }]);
});
