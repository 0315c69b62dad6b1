import { describe, expect, test } from 'vitest';
import { checkPlan } from '../../src/rules/chain/check-plan.js';
import { planStepsSchema } from '../../src/rules/chain/plan.js';
import { vetProposal } from '../../src/rules/mission/proposal.js';
import { latch } from '../plans/support.js';
import { HOUR, MINUTE, missionLab } from '../support/missions.js';
import { agreeable, review, task } from '../support/sim.js';

const SHIP = [task('build'), task('ship', ['build'], { action: 'ship' })];
const REFUSED = { code: 'not_authorized' };

/** `a` leads. Whoever works notes each step in `ran`. */
async function scene() {
  const room = await missionLab({ a: {}, b: {}, c: {} });
  const ran: string[] = [];
  return {
    ...room,
    ran,
    work: (host, handler = agreeable) =>
      host.client.work((step, context) => void ran.push(`${host.name}:${step.step_id}`) ?? handler(step, context)),
    update: (id, changes, host = room.a) => room.run(host.client.updateMission(id, changes)),
    reach: (id, cycle, host = room.a) => room.once(id, ({ cycles }) => cycles[cycle - 1]?.status === 'completed', host),
    isSound: async (id, host = room.a) =>
      expect(await room.run(host.client.verify(id))).toMatchObject({ ok: true, problems: [] }),
  };
}

test('a plan holds from the next cycle, and a cadence and a limit of cycles at once', async () => {
  const { a, b, run, ran, work, create, update, once, reach, over } = await scene();
  const held = latch();
  work(b, ({ cycle }) => held.promise.then(() => ({ memo: 'done', goalMet: cycle === 1 })));
  const id = await create({ cadence: { intervalMs: HOUR }, steps: [task('one'), task('two', ['one'])] });
  await once(id, () => ran.length === 1);
  const steps = [task('each', [], { for_each: 'params.list', description: 'x'.repeat(5_000) })];
  await expect(update(id, { steps })).rejects.toMatchObject({ code: 'invalid_plan' });
  const params = { list: { type: 'array' } };
  await expect(update(id, { steps, params })).rejects.toThrow('params.list: is required');
  const changes = { goal: 'New', params, args: { list: [1, 2] }, cadence: { intervalMs: MINUTE } };
  expect(await update(id, { steps, ...changes })).toMatchObject(changes);
  held.resolve();
  await reach(id, 2);
  expect(ran).toEqual(['b:one', 'b:two', 'b:each[0]', 'b:each[1]']);
  await expect(update(id, { maxCycles: 1 })).rejects.toThrow('cycle 2 has started');
  await update(id, { maxCycles: 2 });
  expect((await over(id)).reason).toBe('it has run all 2 of its cycles');
  expect((await run(a.client.auditLog(id))).filter(({ type }) => type === 'update')).toMatchObject([
    { by: a.did, detail: expect.stringContaining('new goal; new plan; new params') },
    { by: a.did, detail: 'max_cycles 2' },
  ]);
});

test('a leader who is no approver may only tighten, and a member who is neither may do nothing', async () => {
  const { a, b, c, create, update, isSound } = await scene();
  const terms = { approvalGates: ['ship'], team: [b.did, c.did], budget: { maxSteps: 9, maxCost: 5 }, maxCycles: 9 };
  const id = await create({ steps: SHIP, approvers: [b.did], ...terms });
  for (const looser of [
    { approvers: [a.did, b.did] },
    { approvalGates: [] },
    { policy: 'autonomous' },
    { steps: [task('ship')] },
    { goal: 'Other' },
    { team: null },
    { team: [a.did] },
    { budget: { maxSteps: 10 } },
    { budget: { maxCost: null } },
    { maxCycles: null },
  ])
    await expect(update(id, looser), JSON.stringify(looser)).rejects.toMatchObject(REFUSED);
  await expect(update(id, { cadence: 'manual' }, c)).rejects.toMatchObject(REFUSED);
  const tighter = { approvalGates: ['ship', 'mail'], team: [c.did], cadence: 'manual', maxCycles: 5 };
  expect(await update(id, { ...tighter, steps: SHIP, budget: { maxSteps: 3 } })).toMatchObject({
    ...tighter,
    budget: { maxSteps: 3, maxCost: 5 },
  });
  await update(id, { approvers: [a.did], steps: [task('long', [], { description: 'x'.repeat(5_000) })] }, b);
  await expect(update(id, { approvers: [b.did] }, b)).rejects.toMatchObject(REFUSED);
  await isSound(id);
});

test('a new gate stops a step of the running cycle, and one that is taken away frees it', async () => {
  const { a, b, run, ran, work, create, update, once, asked, reach, isSound } = await scene();
  const held = latch();
  work(b, () => held.promise.then(() => 'done'));
  const id = await create({ steps: SHIP, policy: 'autonomous', cadence: { intervalMs: HOUR } });
  await once(id, () => ran.length === 1);
  await update(id, { policy: 'semiautonomous' });
  held.resolve();
  expect(await asked()).toMatchObject([{ step_id: 'ship' }]);
  expect(ran).toEqual(['b:build']);
  await update(id, { approvalGates: [] });
  await reach(id, 1);
  expect(await run(a.client.listApprovals())).toEqual([]);
  await isSound(id);
});

test('a removed approver can answer nothing, and what it approved but has not run is asked again', async () => {
  const { b, c, run, ran, work, create, update, asked, reach, isSound, world } = await scene();
  const id = await create({ steps: [task('ship', [], { action: 'ship' })], approvers: [b.did, c.did] });
  const [first] = await asked();
  await run(b.client.approve(first.id));
  await update(id, { approvers: [c.did] }, c);
  work(b);
  const [again] = await asked(b);
  expect(again).toMatchObject({ approvers: [c.did], reason: expect.stringContaining('no longer an approver') });
  await expect(run(b.client.approve(again.id))).rejects.toMatchObject(REFUSED);
  await world.advance(2_000);
  expect(ran).toEqual([]);
  await run(c.client.approve(again.id));
  await reach(id, 1);
  await isSound(id);
});

test('a new team takes over the running cycle', async () => {
  const { b, c, ran, work, create, update, once, reach, isSound, world } = await scene();
  const held = latch();
  work(b, () => held.promise.then(() => 'done'));
  work(c);
  const id = await create({ steps: [task('one'), task('two', ['one'])], team: [b.did] });
  await once(id, () => ran.length === 1);
  await world.advance(1_000);
  await update(id, { team: [c.did] });
  held.resolve();
  await reach(id, 1);
  expect(ran).toEqual(['b:one', 'c:two']);
  await isSound(id);
});

test('a lower budget stops the mission, and a higher one withdraws its request', async () => {
  const { a, b, run, ran, work, create, update, asked, reach, isSound } = await scene();
  const id = await create({ steps: [task('one'), task('two', ['one'])], budget: { maxSteps: 50 } });
  await update(id, { budget: { maxSteps: 1 } });
  work(b);
  expect(await asked()).toMatchObject([{ action: 'exceed_budget' }]);
  expect(ran).toEqual(['b:one']);
  expect(await update(id, { budget: { maxSteps: 20 } })).toMatchObject({ status: 'running' });
  await reach(id, 1);
  expect(await run(a.client.listApprovals())).toEqual([]);
  await isSound(id);
});

test('a waiting run is not dropped by new parameters', async () => {
  const { a, run, create, update } = await scene();
  const id = await create({ cadence: 'manual', params: { n: { type: 'integer' } } });
  await run(a.client.pauseMission(id));
  await run(a.client.runMission(id, { key: 'k', args: { n: 1 } }));
  await expect(update(id, { params: null })).rejects.toThrow('The run "k" is waiting');
});

describe('new terms outlast', () => {
  test('compaction, for a worker that joins afterwards', async () => {
    const { a, b, c, run, ran, work, create, update, asked, reach, isSound, world } = await scene();
    const worker = work(c);
    const id = await create({ cadence: { intervalMs: 5_000 } });
    await update(id, { approvers: [b.did] });
    await reach(id, 3);
    await run(worker.stop());
    await update(id, { cadence: 'manual', steps: [task('ship', [], { action: 'ship' })] }, b);
    await world.advance(3_000);
    for (const host of [a, b, c])
      expect((await run(host.client.prune({ olderThanMs: 0 }))).compacted).toMatchObject([{ id }]);
    const d = await world.start('d');
    work(d);
    await run(a.client.runMission(id));
    await run(b.client.approve((await asked(b))[0].id));
    await reach(id, 4, d);
    expect(ran.at(-1)).toBe('d:ship');
    expect(await run(d.client.verify(id))).toMatchObject({ ok: true, from: { cycle: 3 } });
    await isSound(id);
  });

  test('the loss of the leader', async () => {
    const { a, b, c, run, work, create, update, once, asked, reach, isSound } = await scene();
    const id = await create({ steps: SHIP, deputies: [b.did, c.did], policy: 'autonomous' });
    await update(id, { approvers: [c.did], approvalGates: ['ship'] });
    a.crash();
    work(b);
    await once(id, ({ leader }) => leader !== a.did, b);
    await run(c.client.approve((await asked(c))[0].id));
    await reach(id, 1, b);
    await isSound(id, b);
  });

  test('a fork, from both of its branches', async () => {
    const { a, b, c, run, create, update, mission, isSound, world } = await scene();
    const id = await create({ steps: SHIP, policy: 'autonomous' });
    await world.advance(3_000);
    const backup = a.backup();
    await update(id, { approvalGates: ['ship'], approvers: [a.did, b.did] });
    await run(a.client.runMission(id, { key: 'before' }));
    await world.advance(3_000);
    a.restore(backup);
    world.partition([a], [b, c]);
    await a.restart({ peers: [b] });
    await update(id, { budget: { maxSteps: 7 } });
    await run(a.client.runMission(id, { key: 'after' }));
    world.heal();
    await world.advance(30_000);
    for (const host of [a, b]) {
      const { waitingRuns, ...rest } = await mission(id, host);
      expect(rest).toMatchObject({ approvalGates: ['ship'], approvers: [a.did, b.did], budget: { maxSteps: 7 } });
      expect(waitingRuns.map(({ key }) => key).sort()).toEqual(['after', 'before']);
      await isSound(id, host);
    }
  });

  test('the leader, as the right to abandon', async () => {
    const { a, b, c, run, create, update, world } = await scene();
    const id = await create({ approvers: [b.did] });
    await update(id, { approvers: [c.did] }, b);
    await world.advance(1_000);
    await a.stop();
    await world.advance(30_000);
    expect(await run(b.client.abandon(id))).toMatchObject({ forRoom: false });
    expect(await run(c.client.abandon(id))).toMatchObject({ forRoom: true });
  });
});

describe('inside groups', () => {
  const group = {
    step_id: 'g',
    steps: [task('draft'), review('check', ['draft']), task('post', ['check'], { action: 'publish' })],
  };

  test('a gate is matched with the actions', async () => {
    const { a, run, create } = await scene();
    await expect(create({ steps: [group], approvalGates: ['publsh'] })).rejects.toThrow('nearly matches');
    const { warnings } = await run(a.client.createMission({ goal: 'g', steps: [group], policy: 'autonomous' }));
    expect(warnings).toContainEqual(expect.objectContaining({ code: 'ungated_action' }));
  });

  test('a proposal loses no action and no review', () => {
    const stored = (steps) => checkPlan(planStepsSchema.parse(steps));
    const vet = (proposed, own) => vetProposal(planStepsSchema.parse(proposed), stored(own));
    expect(vet([task('g'), task('other')], [group])).toMatchObject({
      plan: [{ step_id: 'other' }, stored([group])[0]],
    });
    const own = [task('fix', [], { for_each: '[1, 2]' }), review('check', ['fix'])];
    expect(vet(own, own)).toHaveProperty('plan');
    for (const eased of [
      [task('fix', [], { for_each: '[1, 2]' })],
      [task('fix'), task('x'), review('check', ['x'])],
      [task('fix'), review('check', ['fix'], { when: '1 > 2' })],
      [task('fix'), task('check', ['fix'], { kind: 'verification', reviews: ['fix'] })],
    ])
      expect(vet(eased, own)).toEqual({ declined: expect.stringContaining('fewer reviews') });
  });

  test('a cycle that has spent the budget, and has only to sleep, completes', async () => {
    const { b, work, create, over } = await scene();
    work(b);
    const steps = [task('t'), { step_id: 'soak', depends_on: ['t'], sleep: 5_000 }];
    const id = await create({ steps, policy: 'autonomous', budget: { maxSteps: 1 } });
    expect((await over(id)).cycles).toMatchObject([{ status: 'completed' }]);
  });
});

test('a mission that began as advisory becomes autonomous only with its gates named', async () => {
  const { create, update } = await scene();
  const id = await create({ steps: SHIP, policy: 'advisory', approvalGates: ['ship'] });
  await expect(update(id, { policy: 'autonomous' })).rejects.toThrow(/which actions stay gated/);
  await expect(update(id, { policy: 'autonomous', approvalGates: ['ship'] })).resolves.toMatchObject({
    policy: 'autonomous',
  });
});
