import { expect, test } from 'vitest';
import type { HeldStep } from '../../src/index.js';
import { HOUR, MINUTE, missionLab } from '../support/missions.js';
import { agreeable, review, statuses, task } from '../support/sim.js';

test('each cycle builds on the last: its steps get the checkpoint and cards, and hypotheses keep their IDs', async () => {
  const { a, b, c, run, create, over } = await missionLab({ a: {}, b: {}, c: {} });
  const seen: HeldStep[] = [];
  b.client.work((step) => {
    seen.push(step);
    const hypotheses = [
      { statement: 'Caching helps', status: step.cycle === 3 ? 'confirmed' : 'testing', confidence: 0.3 * step.cycle },
    ];
    return {
      memo: 'm',
      cards: [{ content: `fact ${step.cycle}` }],
      frontier: [`lead ${step.cycle}`],
      hypotheses,
      cost: 0.25,
    };
  });
  const id = await create({ maxCycles: 3 });
  const mission = await over(id);
  expect(mission).toMatchObject({
    status: 'completed',
    knowledgeCards: 3,
    frontier: ['lead 3'],
    spent: { steps: 3, cost: 0.75, tokens: null },
  });
  expect(mission.cycles).toMatchObject(
    [1, 2, 3].map((cycle) => ({ cycle, chain_id: `${id}.${cycle}`, status: 'completed' })),
  );
  expect(mission.nextCycleAt).toBeUndefined();
  expect(seen[1]).toMatchObject({
    mission_id: id,
    cycle: 2,
    checkpoint: { cycle: 1, frontier: ['lead 1'] },
    cards: [{ content: 'fact 1' }],
  });

  expect(await run(a.client.listCheckpoints(id))).toMatchObject([
    { missionId: id, cycle: 1, knowledgeCards: 1, hypotheses: [{ id: 'h1', status: 'testing', confidence: 0.3 }] },
    { cycle: 2, knowledgeCards: 2 },
    {
      cycle: 3,
      knowledgeCards: 3,
      hypotheses: [{ id: 'h1', status: 'confirmed' }],
      timestamp: mission.cycles[2].endedAt,
    },
  ]);
  expect(await over(id, c)).toEqual(mission);
  await c.stop();
  await c.restart();
  expect(await run(c.client.listMissions())).toEqual([mission]);
});

test('only accepted results count: what was rejected leaves no card, and cannot declare the goal met', async () => {
  const { world, create, over } = await missionLab({ a: {}, b: {}, c: {} });
  for (const { client } of world.hosts) {
    client.work(({ kind, attempt, inputs }) => {
      if (kind === 'review') return { decision: inputs[0].findings?.goalMet ? 'reject' : 'approve' };
      return attempt === 1 ? { cards: ['wrong', 'also wrong'], goalMet: true } : { cards: ['right'] };
    });
  }
  const mission = await over(await create({ steps: [task('t'), review('r', ['t'])], maxCycles: 2 }));
  expect(mission).toMatchObject({ knowledgeCards: 2, reason: 'it has run all 2 of its cycles' });
});

test('a mission completes when a cycle reports that the goal is met', async () => {
  const { a, create, over } = await missionLab({ a: {} });
  a.client.work(({ cycle }) => ({ goalMet: cycle === 2 }));
  const mission = await over(await create({}));
  expect(mission).toMatchObject({
    status: 'completed',
    reason: expect.stringContaining('the goal is met'),
    spent: { cost: null },
  });
  expect(mission.cycles).toHaveLength(2);
});

test('cycles never overlap, however long one runs', async () => {
  const { a, create, over } = await missionLab({ a: {} });
  a.client.work(() => a.delay(3.5 * MINUTE).then(() => 'done'), { concurrency: 5 });
  const { cycles } = await over(await create({ maxCycles: 3 }));
  for (const n of [1, 2])
    expect(cycles[n].startedAt - cycles[n - 1].endedAt).toSatisfy((gap: number) => gap >= 0 && gap < 1_000);
});

test.each([1, 2, 3, 4, 5, 6])(
  'Durable: whenever the leader crashes, each cycle starts once and no finished step is redone (seed %i)',
  async (seed) => {
    const { a, b, world, create, over, mission } = await missionLab(
      { a: {}, b: {} },
      { seed, faults: { writeMs: [1, 300] } },
    );
    const runs: string[] = [];
    b.client.work(({ cycle, step_id }) => b.delay(400).then(() => String(runs.push(`${cycle}${step_id}`))));
    const id = await create({ steps: [task('x'), task('y', ['x'])], cadence: { intervalMs: 1_500 }, maxCycles: 4 });
    while ((await mission(id)).status !== 'completed') {
      await world.advance(world.random.between([0, 2_500]));
      await a.restart();
    }
    expect((await over(id)).cycles).toHaveLength(4);
    expect(runs).toEqual(['1x', '1y', '2x', '2y', '3x', '3y', '4x', '4y']);
  },
);

test('a new mission starts from a checkpoint on another node, after the first leader has gone', async () => {
  const { a, b, run, create, over } = await missionLab({ a: {}, b: {} });
  const seen: HeldStep[] = [];
  b.client.work((step) => ({
    memo: String(seen.push(step)),
    cards: [`fact ${seen.length}`],
    frontier: ['onward'],
    hypotheses: ['It scales'],
  }));
  const first = await create({ maxCycles: 1 });
  await over(first, b);
  a.crash();
  const [from] = await run(b.client.listCheckpoints(first));
  const second = await over(await create({ from, maxCycles: 1 }, b), b);
  expect(seen[1]).toMatchObject({
    checkpoint: { frontier: ['onward'], hypotheses: [{ id: 'h1' }] },
    cards: [{ content: 'fact 1' }],
  });
  expect(second).toMatchObject({
    from: first,
    leader: b.did,
    knowledgeCards: 2,
    hypotheses: [{ id: 'h1', statement: 'It scales' }],
  });
});

test("an explorer's plan shapes the next cycle only, keeps the gated step, and cannot ask for agents who are not there", async () => {
  const { a, create, over, get } = await missionLab({ a: {} });
  const plans = {
    1: [task('dig')],
    3: [task('publish'), task('decoy', [], { action: 'publish' })],
    4: [task('dig'), review('check', ['dig'])],
    5: [task('dig', [], { requirements: { capabilities: ['magic'] } })],
  };
  a.client.work(({ cycle, role }) => (role === 'explorer' ? { plan: plans[cycle] } : 'done'));
  const own = [task('explore', [], { role: 'explorer' }), task('publish', ['explore'], { action: 'publish' })];
  plans[3].push(own[0]);
  const { cycles } = await over(await create({ steps: own, policy: 'autonomous', maxCycles: 6 }));
  const stepsIn = async (cycle: number) =>
    (await get(cycles[cycle - 1].chain_id)).steps.map(({ step_id, action }) => (action ? `${step_id}!` : step_id));
  expect(await stepsIn(2)).toEqual(['dig', 'publish!']);
  expect(await stepsIn(3)).toEqual(['explore', 'publish!']);
  expect(await stepsIn(4)).toEqual(['decoy!', 'explore', 'publish!']);
  expect(cycles[3].note).toMatch(/declined: it needs more reviewers/);
  expect(cycles[4].note).toMatch(/declined: "dig" has requirements/);
});

test('a failed cycle does not meet the goal, whatever an earlier step of it said', async () => {
  const { a, create, over } = await missionLab({ a: {} });
  a.client.work(({ step_id }) => (step_id === 'claim' ? { goalMet: true } : { status: 'failed' }));
  const steps = [task('claim'), task('prove', ['claim'], { max_retries: 0 })];
  expect((await over(await create({ steps, policy: 'autonomous', maxCycles: 1 }))).status).toBe('failed');
});

test('the default template runs on one agent, and ends in a publish step that waits for approval', async () => {
  const { a, create, asked } = await missionLab({ a: {} });
  a.client.work(agreeable);
  await create({ steps: undefined });
  expect(await asked()).toMatchObject([{ step_id: 'publish', action: 'publish' }]);
});

test("a plan from a step that is no explorer's is refused", async () => {
  const { a, run, create } = await missionLab({ a: {} });
  await create({});
  await run(a.client.getPendingSteps({ waitMs: 1_000 }));
  await expect(run(a.client.submitStep('t', { plan: [task('x')] }))).rejects.toMatchObject({ code: 'invalid_input' });
});

test('an autonomous mission moves on from a failed cycle, and fails with the reason after three in a row', async () => {
  const { a, run, create, over } = await missionLab({ a: {} });
  a.client.work(({ cycle }) => ({ status: cycle === 2 ? 'completed' : 'failed', memo: 'no access' }));
  const id = await create({ policy: 'autonomous', steps: [task('t', [], { max_retries: 0 })] });
  const mission = await over(id);
  expect(mission.cycles.map(({ status }) => status)).toEqual(['failed', 'completed', 'failed', 'failed', 'failed']);
  expect(mission).toMatchObject({
    status: 'failed',
    reason: expect.stringMatching(/3 cycles in a row failed.*no access/),
  });
  await expect(run(a.client.retryStep('t', { chain_id: `${id}.1` }))).rejects.toMatchObject({ code: 'invalid_state' });
});

test('only the leader and approvers steer: a pause lets the running step finish and grants no more, until resumed', async () => {
  const { a, b, c, world, run, create, once, over, when, get } = await missionLab({ a: {}, b: {}, c: {} });
  c.client.work(() => c.delay(5_000).then(() => 'done'));
  const id = await create({ steps: [task('x'), task('y', ['x'])], approvers: [b.did], maxCycles: 1 });
  await once(id, ({ spent }) => spent.steps === 1);
  for (const call of ['pauseMission', 'resumeMission', 'completeMission']) {
    await expect(run(c.client[call](id))).rejects.toMatchObject({ code: 'not_authorized' });
  }
  await expect(run(c.client.setMissionTimeWindow(id, null))).rejects.toMatchObject({ code: 'not_authorized' });

  expect(await run(b.client.pauseMission(id))).toMatchObject({ status: 'paused', waiting: { reason: 'paused' } });
  await when(`${id}.1`, ({ steps }) => steps[0].status === 'completed');
  await a.restart();
  await world.advance(2 * MINUTE);
  expect((await get(`${id}.1`)).steps[1]).toMatchObject({ attempts: 0, waiting: { reason: 'paused' } });
  expect(await run(b.client.getPendingSteps())).toEqual([]);
  await expect(run(b.client.claimStep('y'))).rejects.toMatchObject({ code: 'not_ready' });
  await run(a.client.resumeMission(id));
  expect((await over(id)).cycles).toMatchObject([{ status: 'completed' }]);
});

test('completing a mission cancels its cycle and keeps what was accepted', async () => {
  const { a, run, create, once, over, get } = await missionLab({ a: {} });
  const heard: string[] = [];
  a.client.on('mission', ({ status }) => status !== heard.at(-1) && heard.push(status));
  a.client.work(({ step_id }) => (step_id === 'x' ? { cards: ['kept'] } : new Promise(() => {})));
  const id = await create({ steps: [task('x'), task('y', ['x'])] });
  await once(id, ({ spent }) => spent.steps === 2);
  expect(await run(a.client.completeMission(id, 'enough'))).toMatchObject({
    status: 'completed',
    reason: 'enough',
    knowledgeCards: 1,
  });
  await over(id);
  expect(statuses(await get(`${id}.1`))).toEqual({ x: 'completed', y: 'cancelled' });
  expect(heard).toEqual(['created', 'running', 'completed']);
  await expect(run(a.client.resumeMission(id))).rejects.toMatchObject({ code: 'invalid_state' });
});

test('Explained: a mission says what it waits for', async () => {
  const { a, b, run, create, once } = await missionLab({ a: {}, b: {} });
  const id = await create({ cadence: { intervalMs: HOUR } });
  await once(id, ({ waiting }) => waiting?.reason === 'no_eligible_agent');
  a.client.work(agreeable);
  const resting = await once(id, ({ waiting }) => waiting?.reason === 'cadence', b);
  expect(resting.nextCycleAt).toBe(resting.cycles[0].startedAt + HOUR);
  await expect(run(b.client.waitForMission(id, { timeoutMs: 10 }))).rejects.toMatchObject({
    code: 'timeout',
    message: expect.stringContaining('Cycle 2 starts at'),
  });
  a.crash();
  await once(id, ({ waiting }) => waiting?.reason === 'leader_offline', b);
});

test.each([
  [{ policy: 'bossy' }, /^policy: "bossy" is unknown/],
  [{ cadence: { intervalMs: 0 } }, /^cadence\.intervalMs/],
  [{ cadence: { cron: 'every day' } }, /^cadence\.cron/],
  [{ cadence: { cron: '0 9 * * *', timeZone: 'Mars/Olympus' } }, /^cadence\.timeZone/],
  [
    { window: { recurrence: { type: 'daily', startTime: '25:00', endTime: '02:00' } } },
    /^window\.recurrence\.startTime/,
  ],
  [
    { window: { recurrence: { type: 'weekly', daysOfWeek: [8], startTime: '08:00', endTime: '09:00' } } },
    /^window\.recurrence\.daysOfWeek/,
  ],
  [
    { window: { recurrence: { type: 'daily', startTime: '08:00', endTime: '09:00' }, endAt: 1_000 } },
    /^window: it never opens/,
  ],
  [{ budget: {} }, /^budget: needs/],
  [{ approvers: ['alice'] }, /^approvers\.0: expected a DID/],
  [{ maxcycles: 3 }, /unknown field "maxcycles"/],
])('%j is refused with the name of the field', async (spec, message) => {
  const { a, run, create } = await missionLab({ a: {} });
  await expect(create(spec)).rejects.toMatchObject({ code: 'invalid_input', message: expect.stringMatching(message) });
  expect(await run(a.client.listMissions())).toEqual([]);
});
