import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { startAssistant } from '../api/mcp-client.js';
import { cli, startDaemon, type TestDaemon, tempFolder } from '../support/daemon.js';

let daemon: TestDaemon;
beforeAll(async () => {
  daemon = await startDaemon();
});

async function succeed(...args: string[]): Promise<string> {
  const { code, stdout, stderr } = await cli(daemon.home, ...args);
  expect(code, stderr).toBe(0);
  return stdout.trim();
}

function saved(name: string, text: string): string {
  const file = join(tempFolder(), name);
  writeFileSync(file, text);
  return file;
}

const PLAN = 'goal: Release\nparams: {n: {type: integer}}\nsteps: [{step_id: ci, wait_for: passed}]\n';

test('a chain is summoned with a key, signalled and run again', async () => {
  const summon = () => succeed('summon', '--file', saved('plan.yaml', PLAN), '--param', 'n=1', '--key', 'k');
  const id = await summon();
  expect(await summon()).toBe(id);
  expect(await cli(daemon.home, 'chain', 'signal', id, 'passed', '--data', '{ok')).toMatchObject({ code: 2 });
  await succeed('chain', 'signal', id, 'passed', '--data', '{"tests": 12}');
  expect((await daemon.client.waitForChain(id)).steps[0].result.output).toEqual({ tests: 12 });
  const again = await succeed('chain', 'rerun', id, '--from', 'ci', '--param', 'n=2');
  expect(await daemon.client.getChain(again)).toMatchObject({ rerun_of: id, args: { n: 2 } });
});

test('a mission is run, signalled and updated from its file', async () => {
  const file = (more: string) => saved('mission.yaml', `${PLAN}name: release\n${more}`);
  const id = await succeed(
    'mission',
    'create',
    '--file',
    file('cadence: manual\npolicy: autonomous'),
    '--max-cost',
    '5',
  );
  const cycle = await succeed('mission', 'run', 'release', '--param', 'n=7', '--key', 'v7');
  await succeed('mission', 'run', 'release', '--param', 'n=8', '--key', 'v8');
  await succeed('chain', 'signal', 'release', 'passed', '--data', `@${saved('data.yaml', 'green: true')}`);
  expect(await daemon.client.waitForChain(cycle)).toMatchObject({
    args: { n: 7 },
    steps: [{ result: { output: { green: true } } }],
  });

  await succeed('mission', 'update', 'release', '--file', file('budget: {maxSteps: 9}'), '--param', 'n=3');
  const kept = { cadence: 'manual', policy: 'autonomous', args: { n: 3 } };
  expect(await daemon.client.getMission(id)).toMatchObject({ ...kept, budget: { maxSteps: 9, maxCost: 5 } });
  await succeed('mission', 'update', 'release', '--clear', 'max-cost', '--cadence', '2h', '--gate', 'ship');
  const { budget, cadence, approvalGates } = await daemon.client.getMission(id);
  expect([budget, cadence, approvalGates]).toEqual([{ maxSteps: 9 }, { intervalMs: 7_200_000 }, ['ship']]);
  expect(await succeed('chain', 'log', 'release')).toMatch(/update +gates \[ship\]/);
  await succeed('mission', 'update', 'release', '--hypothesis', 'The build is flaky');
  expect((await daemon.client.getMission(id)).hypotheses).toMatchObject([{ statement: 'The build is flaky' }]);
});

test('run gives the first chain for a key', async () => {
  const [home, file] = [tempFolder(), saved('plan.yaml', 'goal: g\nsteps: [{step_id: t, description: d}]')];
  const run = async (command: string) =>
    JSON.parse((await cli(home, 'run', file, '--agents', '1', '--exec', command, '--key', 'k', '--json')).stdout);
  const first = await run('echo first');
  expect(await run('echo second')).toMatchObject({ chain_id: first.chain_id, steps: [{ result: { memo: 'first' } }] });
});

test('an assistant steers chains and missions', async () => {
  const { call, attempt, client } = await startAssistant('2.x', daemon.home);
  const steps = [
    { step_id: 'list', description: 'List', output: { type: 'array' }, max_retries: 0 },
    { step_id: 'group', depends_on: ['list'], steps: [{ step_id: 'grow', description: 'Plan', expands: true }] },
  ];
  const { chain_id } = await call('summon', { goal: 'g', steps, key: 'mcp' });
  await call('claim_step', { step_id: 'list', chain_id });
  await call('submit_step', { step_id: 'list', status: 'failed', memo: 'No' });
  await call('retry_step', { step_id: 'list', chain_id });
  await call('claim_step', { step_id: 'list', chain_id });
  await call('submit_step', { step_id: 'list', output: '[1, "2"]' });
  expect(await call('claim_step', { step_id: 'group/grow', chain_id })).toMatchObject({ expands: true });
  await call('submit_step', { step_id: 'group/grow', steps: '[{"step_id": "ci", "wait_for": "passed"}]' });
  await call('signal_chain', { chain_id, name: 'passed', data: { ok: 1 } });
  const outputs = (await call('wait_for_chain', { chain_id })).steps.map(({ result }) => result.output);
  expect([outputs[0], outputs.at(-1)]).toEqual([[1, '2'], { ok: 1 }]);
  expect(await call('rerun_chain', { chain_id })).toMatchObject({ rerun_of: chain_id });

  const { id } = await call('create_mission', {
    goal: 'g',
    steps,
    cadence: { manual: true, cron: null },
    params: { n: { type: 'integer' } },
  });
  await call('pause_mission', { id });
  expect(await call('run_mission', { id, args: '{"n": 1}' })).toMatchObject({
    cycle: 1,
    waiting: { reason: 'paused' },
  });
  const updated = await call('update_mission', { id, cadence: '6h', args: { n: 2 }, budget: { maxSteps: '5' } });
  expect(updated).toMatchObject({ cadence: { intervalMs: 21_600_000 }, budget: { maxSteps: 5 } });
  expect((await attempt('update_mission', { id, approvalGates: [] })).value.error.code).toBe('not_authorized');

  const { tools } = await client.listTools();
  const untyped = (schema): boolean =>
    typeof schema.type !== 'string' ||
    [...Object.values(schema.properties ?? {}), schema.items ?? []].flat().some(untyped);
  expect(tools.filter(({ inputSchema }) => untyped(inputSchema)).map(({ name }) => name)).toEqual([]);
  expect(JSON.stringify(tools)).not.toMatch(/"(\$ref|\$defs|anyOf|oneOf|allOf)"/);
  expect(JSON.stringify(tools).length).toBeLessThan(45_000);
});
