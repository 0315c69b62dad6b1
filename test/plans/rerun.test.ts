import { expect, test } from 'vitest';
import { outcomes, outputOf, review, stepOf, task, team } from './support.js';

async function rerunning(handler?, steps = [], more = {}) {
  const room = await team(handler);
  const first = await room.finish(steps, more);
  const rerun = async (options = {}, { chain_id } = first, host = room.a) => {
    room.given.length = 0;
    return room.ended((await room.run(host.client.rerunChain(chain_id, options))).chain_id, host);
  };
  return { ...room, first, rerun };
}

const FIVE = ['s1', 's2', 's3', 's4', 's5'].map((id, at, ids) => task(id, at > 0 ? [ids[at - 1]] : []));

test('from the third of five steps only three run, and the first chain is untouched', async () => {
  const { first, rerun, ran, held, get, b } = await rerunning(() => ({ memo: 'Done.', cost: 1 }), FIVE);
  const second = await rerun({ from: 's3' }, first, b);
  expect(ran()).toEqual(['s3', 's4', 's5']);
  expect(held('s3').inputs).toEqual([{ step_id: 's2', memo: 'Done.', artifacts: [] }]);
  expect(second).toMatchObject({ status: 'completed', rerun_of: first.chain_id, leader: b.did });
  expect(stepOf(second, 's1')).toMatchObject({ kept: true, attempts: 0, assigned_to: stepOf(first, 's1').assigned_to });
  expect(await get(first.chain_id)).toEqual(first);

  await rerun({ from: 's5' }, second);
  expect(ran()).toEqual(['s5']);
});

test('with no step named, it does only what a failed fan-out left undone', async () => {
  let isBroken = true;
  const steps = [task('fan', [], { for_each: [1, 2, 3], max_parallel: 1, max_retries: 0 }), task('sum', ['fan'])];
  const { rerun, ran } = await rerunning(
    ({ item }) => (item === 2 && isBroken ? { status: 'failed' } : undefined),
    steps,
  );
  isBroken = false;
  expect(outputOf(await rerun(), 'fan')).toEqual([1, 2, 3]);
  expect(ran()).toEqual(['fan[1]', 'fan[2]', 'sum']);
});

test('new arguments decide afresh, and a result is never kept for another item', async () => {
  const steps = [
    task('fan', [], { for_each: 'params.list' }),
    task('sum', ['fan']),
    task('page', [], { when: 'params.loud' }),
  ];
  const { rerun, ran } = await rerunning(undefined, steps, {
    params: { list: { default: ['x', 'y'] }, loud: { default: false } },
  });
  expect(outputOf(await rerun({ args: { list: ['x', 'z'], loud: true } }), 'fan')).toEqual(['x', 'z']);
  expect(ran().sort()).toEqual(['fan[1]', 'page', 'sum']);
});

test('a review that runs again is independent of the kept work, and can send it back', async () => {
  let verdicts = ['approve'];
  const handler = ({ kind }) => (kind === 'review' ? { decision: verdicts.shift(), feedback: 'Shorter.' } : undefined);
  const { rerun, held, ran } = await rerunning(handler, [task('draft'), review('check', ['draft'])]);
  await rerun();
  expect(ran()).toEqual([]);

  verdicts = ['request_revision', 'approve'];
  const chain = await rerun({ from: 'check' });
  expect(outcomes(chain, 'draft')).toEqual(['revision_requested', 'accepted']);
  expect(held('draft').feedback).toEqual(['Shorter.']);
  expect(stepOf(chain, 'check').assigned_to).not.toBe(stepOf(chain, 'draft').assigned_to);
});

test('signals and sleeps are kept, an action is asked about again, and the old chain may be pruned', async () => {
  const memo = 'Long. '.repeat(1_000);
  const { summon, when, ended, run, a, held } = await team(() => memo);
  const approveShip = async (id: string) => {
    await when(id, (chain) => stepOf(chain, 'ship').waiting?.reason === 'approval');
    await run(a.client.approve((await run(a.client.listApprovals()))[0].id));
    return ended(id);
  };
  const id = await summon([
    task('build'),
    { step_id: 'ci', wait_for: 'go' },
    { step_id: 'soak', sleep: '1m' },
    task('ship', ['build', 'ci', 'soak'], { action: 'deploy' }),
  ]);
  await expect(run(a.client.rerunChain(id))).rejects.toThrow(/still running/);
  await run(a.client.signalChain(id, 'go', 'green'));
  await approveShip(id);
  await expect(run(a.client.rerunChain(id, { from: 'shpi' }))).rejects.toThrow(/Did you mean "ship"/);

  const { chain_id } = await run(a.client.rerunChain(id, { from: 'ship' }));
  await run(a.client.prune({ id }));
  const chain = await approveShip(chain_id);
  expect(chain.ended_at - chain.created_at).toBeLessThan(60_000);
  expect(held('ship')).toMatchObject({ chain_id, inputs: [{ memo }, { output: 'green' }] });
});

test('a used plan runs again if its parameters have changed', async () => {
  const ship = { step_id: 'ship', params: { to: {} }, with: { to: 'params.region' }, steps: [task('push')] };
  const { rerun, ran } = await rerunning(undefined, [task('build'), ship], { params: { region: { default: 'eu' } } });
  await rerun({ args: { region: 'us' } });
  expect(ran()).toEqual(['ship/push']);
});

test('new arguments are refused if nothing would use them, and warned of if results are kept', async () => {
  const steps = [task('build'), task('fan', [], { for_each: [1] }), task('page', ['build'], { when: 'params.loud' })];
  const params = { target: { default: 'test' }, loud: { default: false } };
  const { first, run, a } = await rerunning(undefined, steps, { params });
  const warningsOf = async (options) =>
    (await run(a.client.rerunChain(first.chain_id, options))).warnings.filter(({ code }) => code === 'kept_results');

  await expect(warningsOf({ args: { target: 'live' } })).rejects.toThrow(/"target".*Give from.*summon/);
  expect(await warningsOf({ args: { target: 'test' } })).toEqual([]);
  expect(await warningsOf({ args: { target: 'live' }, from: 'build' })).toEqual([]);
  expect(await warningsOf({ args: { target: 'live', loud: true } })).toMatchObject([
    { message: '"target", "loud" changed, but the rerun has kept 2 results from before the change.' },
  ]);
});
