import { expect, test } from 'vitest';
import { HOUR, MINUTE, missionLab } from '../support/missions.js';
import { agreeable, statuses, stepOf, task } from '../support/sim.js';

const flagged = [task('draft'), task('post', ['draft'], { action: 'publish' }), task('buy', [], { action: 'spend' })];

test.each([
  [{ policy: 'advisory' }, ['run_step', 'spend', 'publish']],
  [{}, ['spend', 'publish']],
  [{ approvalGates: ['publish'] }, ['publish']],
  [{ policy: 'autonomous' }, []],
  [{ policy: 'autonomous', approvalGates: ['spend'] }, ['spend']],
])('%j asks for %j', async (spec, expected) => {
  const { a, create, over } = await missionLab({ a: {} });
  const actions: string[] = [];
  a.client.on(
    'approval',
    ({ id, action, status }) => status === 'open' && actions.push(action) && a.client.approve(id),
  );
  a.client.work(agreeable);
  await over(await create({ steps: flagged, maxCycles: 1, ...spec }));
  expect(actions).toEqual(expected);
});

test('createMission warns of a gate that no step carries, and of an action left ungated', async () => {
  const { a, run } = await missionLab({ a: {} });
  const { warnings } = await run(
    a.client.createMission({ goal: 'g', steps: flagged, approvalGates: ['publish', 'delete'] }),
  );
  expect(warnings).toMatchObject([
    { code: 'unused_gate', message: expect.stringContaining('"delete"') },
    { code: 'ungated_action', message: expect.stringContaining('"spend"') },
  ]);
});

test("Gated: only an approver's yes opens a gate, even the leader's does not, and it covers one cycle's inputs", async () => {
  const { a, b, c, world, run, create, asked, when, get, over } = await missionLab({ a: {}, b: {}, c: {} });
  c.client.work(({ step_id, cycle }) => `${step_id} ${cycle}`);
  const id = await create({ steps: flagged, approvalGates: ['publish'], approvers: [b.did], maxCycles: 2 });
  const [first] = await asked(b);
  expect(first).toMatchObject({ mission_id: id, chain_id: `${id}.1`, step_id: 'post', inputs: [{ memo: 'draft 1' }] });
  for (const { client } of [a, c])
    await expect(run(client.approve(first.id))).rejects.toMatchObject({ code: 'not_authorized' });
  expect(statuses(await when(`${id}.1`, (chain) => stepOf(chain, 'buy').status === 'completed'))).toMatchObject({
    post: 'pending',
  });

  await run(b.client.approve(first.id));
  const [second] = await asked(b);
  expect(second).toMatchObject({ chain_id: `${id}.2`, inputs: [{ memo: 'draft 2' }] });
  await expect(run(b.client.approve(first.id))).rejects.toMatchObject({ code: 'not_found' });
  await world.advance(MINUTE);
  expect(stepOf(await get(`${id}.2`), 'post').attempts).toBe(0);

  a.crash();
  expect(await run(b.client.approve(second.id))).toEqual({ state: 'queued' });
  await a.restart();
  expect((await over(id)).cycles).toMatchObject([{ status: 'completed' }, { status: 'completed' }]);
});

test('three approvals in one step, with a leader restart between each: no work is repeated and nothing is asked twice', async () => {
  const { a, b, c, world, run, create, asked, over } = await missionLab({ a: {}, b: {}, c: {} });
  const done: string[] = [];
  const asks: string[] = [];
  c.client.on('approval', ({ id, status }) => status === 'open' && asks.push(id));
  b.client.work(async (_, { requestApproval }) => {
    for (const part of ['one', 'two', 'three']) {
      done.push(part);
      await requestApproval('send', { to: 'all' });
    }
    return 'sent';
  });
  const id = await create({ steps: [task('t', [], { timeout_ms: 30_000 })], maxCycles: 1 });
  for (const count of [1, 2, 3]) {
    await asked();
    await a.restart();
    await world.advance(2 * MINUTE);
    const [request, ...others] = await asked();
    expect([done.length, others, JSON.parse(request.details)]).toEqual([count, [], { to: 'all' }]);
    await run(a.client.approve(request.id));
  }
  expect((await over(id)).spent.steps).toBe(1);
  expect(done).toEqual(['one', 'two', 'three']);
  expect(asks).toHaveLength(3);
});

test('an approval survives a reported failure, but not a holder that vanished, and the new request says why', async () => {
  const { a, b, world, run, create, asked, over } = await missionLab({ a: {}, b: {} });
  let runs = 0;
  b.client.work(() => (++runs === 1 ? { status: 'failed', memo: 'refused' } : new Promise(() => {})));
  const id = await create({ steps: [task('post', [], { action: 'publish' })], maxCycles: 1 });
  const [first] = await asked();
  await run(a.client.approve(first.id));
  await world.until(() => runs === 2);
  b.crash();
  a.client.work(agreeable);
  const [again] = await asked();
  expect(again).toMatchObject({
    step_id: 'post',
    reason: expect.stringContaining('nobody knows whether the action happened'),
  });
  await run(a.client.approve(again.id));
  expect((await over(id)).spent.steps).toBe(3);
});

test('a retry that asks for something else is asked about anew', async () => {
  const { a, run, create, asked, over, get } = await missionLab({ a: {} });
  const errors: unknown[] = [];
  a.client.work(async ({ attempt }, { requestApproval }) => {
    await requestApproval('pay', `$${attempt}00`).catch((error) => Promise.reject(errors.push(error)));
    return { status: 'failed' };
  });
  const id = await create({ steps: [task('t'), task('after', ['t'])], maxCycles: 1 });
  await run(a.client.approve((await asked())[0].id));
  const [second] = await asked();
  expect(second.details).toBe('$200');
  await run(a.client.deny(second.id, 'too dear'));
  await over(id);
  expect(errors).toMatchObject([{ code: 'denied' }]);
  expect((await get(`${id}.1`)).steps).toMatchObject([
    { status: 'skipped', reason: expect.stringContaining('too dear') },
    { status: 'skipped', reason: 'it depends on "t", which was skipped' },
  ]);
});

test('a semiautonomous mission asks about a step that is out of retries', async () => {
  const { a, run, create, asked, over, mission, get } = await missionLab({ a: {} });
  a.client.work(() => ({ status: 'failed', memo: 'locked out' }));
  const id = await create({ steps: [task('t', [], { max_retries: 0 })], maxCycles: 1 });
  const [first] = await asked();
  expect(first).toMatchObject({ action: 'retry_step', details: expect.stringContaining('locked out') });
  expect((await mission(id)).waiting).toMatchObject({ reason: 'escalated', detail: expect.stringContaining(first.id) });
  await run(a.client.approve(first.id));
  await run(a.client.deny((await asked())[0].id));
  expect(await over(id)).toMatchObject({ status: 'failed', reason: expect.stringContaining('locked out') });
  expect((await get(`${id}.1`)).steps).toMatchObject([{ status: 'skipped', attempts: 2 }]);
});

const neverDone = [task('t', [], { max_retries: 10_000, retry_delay_ms: 10 })];

test.each([
  [{ maxSteps: 7 }, '7 steps'],
  [{ maxCost: 0.7 }, '$0.7'],
  [{ maxTokens: 7_000 }, '7,000 tokens'],
])('an agent that never finishes is stopped by %j, and the total survives a restart', async (budget, limit) => {
  const { a, b, create, once, over } = await missionLab({ a: {}, b: {} });
  let runs = 0;
  b.client.work(() => b.delay(500).then(() => ({ status: 'failed', memo: `run ${++runs}`, cost: 0.1, tokens: 1_000 })));
  const id = await create({ policy: 'autonomous', steps: neverDone, budget });
  await once(id, ({ spent }) => spent.steps >= 3);
  await a.restart();
  expect(await over(id)).toMatchObject({
    status: 'completed',
    reason: `it has spent its budget of ${limit}`,
    spent: { steps: 7, cost: expect.closeTo(0.7), tokens: 7_000 },
  });
  expect(runs).toBe(7);
});

test('a semiautonomous mission asks to go past its budget: a yes grants as much again, and a no ends it', async () => {
  const { a, world, run, create, asked, over, mission } = await missionLab({ a: {} });
  a.client.work(agreeable, { concurrency: 10 });
  const id = await create({ steps: ['x', 'y', 'z'].map((step) => task(step)), budget: { maxSteps: 2 } });
  const [first] = await asked();
  expect(first).toMatchObject({ action: 'exceed_budget', mission_id: id });
  await world.advance(HOUR);
  expect(await mission(id)).toMatchObject({
    status: 'paused',
    spent: { steps: 2 },
    waiting: { reason: 'budget_renewal' },
  });
  await run(a.client.approve(first.id));
  await run(a.client.deny((await asked())[0].id));
  expect(await over(id)).toMatchObject({
    status: 'completed',
    spent: { steps: 4 },
    reason: expect.stringContaining('denied it more'),
  });
});

test('with no bound at all, even an autonomous mission pauses to ask after 1,000 steps', async () => {
  const { a, create, asked, mission } = await missionLab({ a: {} });
  a.client.work(agreeable, { concurrency: 100 });
  const id = await create({ policy: 'autonomous', steps: Array.from({ length: 300 }, (_, n) => task(`s${n}`)) });
  await asked();
  expect(await mission(id)).toMatchObject({ status: 'paused', spent: { steps: 1_000 } });
});

test('a handler can wait for approval through many naps of its machine', async () => {
  const { a, b, run, world, create, asked, over } = await missionLab({ a: {}, b: {} });
  b.client.work((_, { requestApproval }) => requestApproval('send').then(() => 'sent'));
  const id = await create({ maxCycles: 1 });
  for (let naps = 0; naps < 6; naps++) {
    await asked();
    await b.sleep(30_000);
    await world.advance(5_000);
  }
  await run(a.client.approve((await asked())[0].id));
  expect(await over(id)).toMatchObject({ status: 'completed', spent: { steps: 1 } });
});

test('the request of a holder that died does not outlive it', async () => {
  const { a, b, create, asked, once } = await missionLab({ a: {}, b: {} });
  b.client.work((_, { requestApproval }) => requestApproval('send', 'one').then(() => 'sent'));
  const id = await create({});
  await asked();
  b.crash();
  a.client.work((_, { requestApproval }) => requestApproval('send', 'two').then(() => 'sent'));
  await once(id, ({ spent }) => spent.steps === 2);
  expect(await asked()).toMatchObject([{ details: 'two' }]);
});

test('the cost of a result that is otherwise malformed still counts', async () => {
  const { a, create, over } = await missionLab({ a: {} });
  a.client.work(() => ({ cost: 5, frontier: [''] }));
  expect(
    (await over(await create({ policy: 'autonomous', steps: neverDone, budget: { maxCost: 6 } }))).spent.cost,
  ).toBe(5);
});

test('renewing one limit leaves the others counting', async () => {
  const { a, run, create, asked } = await missionLab({ a: {} });
  a.client.work(() => ({ status: 'failed', cost: 4 }));
  await create({ steps: neverDone, budget: { maxSteps: 2, maxCost: 14 } });
  await run(a.client.approve((await asked())[0].id));
  expect((await asked())[0].description).toContain('$2 left of its budget of $14,');
});

test('a budget of one is worded in the singular', async () => {
  const { a, create, over } = await missionLab({ a: {} });
  a.client.work(() => 'done');
  const id = await create({ policy: 'autonomous', steps: [task('t')], budget: { maxSteps: 1 } });
  expect((await over(id)).reason).toBe('it has spent its budget of 1 step');
});
