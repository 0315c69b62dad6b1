import { expect, test } from 'vitest';
import { HOUR, MINUTE, missionLab } from '../support/missions.js';
import { agreeable, task } from '../support/sim.js';

/** Three voters and a worker, who have each dialled only the first. */
async function council() {
  const room = await missionLab({ a: {} });
  const { world, a } = room;
  const [b, c, w] = [
    await world.start('b', { peers: [a] }),
    await world.start('c', { peers: [a] }),
    await world.start('w', { peers: [a] }),
  ];
  for (const { client } of world.hosts) await world.run(client.waitForPeers(3));
  const leadership = async (host) => (await world.run(host.client.getStatus())).leaders[0];
  return { ...room, b, c, w, deputies: [b.did, c.did], leadership };
}

test('within 10 s of its leader dying a mission grants its next step, and loses or doubles nothing', async () => {
  const { a, b, c, w, deputies, world, run, create, once, over, get } = await council();
  const content = 'data '.repeat(100_000);
  const runs: string[] = [];
  w.client.work(async ({ cycle, step_id }) => {
    runs.push(`${cycle}${step_id}`);
    await w.delay(1_000);
    return { artifacts: [{ artifact_type: 'data', content: content + step_id }] };
  });
  const id = await create({ steps: [task('x'), task('y', ['x']), task('z', ['y'])], deputies, maxCycles: 2 });
  await once(id, ({ spent }) => spent.steps === 2, w);
  a.crash();
  await world.until(() => runs.includes('1z'), { withinMs: 10_000 });

  const { leader } = await over(id, w);
  expect(deputies).toContain(leader);
  expect(runs).toEqual(['1x', '1y', '1z', '2x', '2y', '2z']);
  w.crash();
  const survivor = leader === b.did ? c : b;
  const [{ cid }] = (await get(`${id}.1`, survivor)).steps[0].result.artifacts;
  expect((await run(survivor.client.getArtifact(cid))).content).toBe(`${content}x`);
  expect((await over(id, await a.restart())).leader).toBe(leader);
});

test('the new leader takes up open approvals and the budget', async () => {
  const { a, b, w, deputies, run, create, asked, over } = await council();
  w.client.work(agreeable);
  const steps = [task('draft'), task('post', ['draft'], { action: 'publish' })];
  const id = await create({
    steps,
    deputies,
    policy: 'autonomous',
    approvalGates: ['publish'],
    approvers: [w.did],
    budget: { maxSteps: 3 },
  });
  const [request] = await asked(w);
  a.crash();
  await run(w.client.approve(request.id));
  expect(await over(id, b)).toMatchObject({
    spent: { steps: 3 },
    cycles: [{ status: 'completed' }, { status: 'cancelled' }],
  });
});

test('a leader cut off with a worker accepts nothing, and the result counts once under the new leader', async () => {
  const { a, b, c, w, deputies, world, run, summon, get, when, ended, leadership } = await council();
  const id = await summon([task('t'), task('u')], { deputies });
  await run(w.client.claimStep('t'));
  await world.advance(1_000);
  world.partition([a, w], [b, c]);
  expect(await run(w.client.submitStep('t', { memo: 'once' }))).toEqual({ state: 'queued' });
  for (const host of [a, w])
    expect((await get(id, host)).steps).toMatchObject([{ status: 'claimed' }, { waiting: { reason: 'no_majority' } }]);
  expect(await leadership(a)).toMatchObject({ leader: a.did, majority: false });
  expect(await leadership(b)).toMatchObject({ leader: expect.toBeOneOf(deputies), majority: true, term: 1 });

  world.heal();
  await when(id, ({ steps }) => steps[0].status === 'completed');
  a.client.work(agreeable);
  const chain = await ended(id);
  expect(chain.steps[0]).toMatchObject({ attempts: 1, result: { memo: 'once' } });
  expect(await ended(id, b)).toEqual(chain);
});

test('a deputy that was cut off for hours disturbs nothing on its return', async () => {
  const { a, b, c, deputies, world, summon, leadership } = await missionLab({ a: {}, b: {}, c: {} }).then((room) => ({
    ...room,
    deputies: [room.b.did, room.c.did],
    leadership: async (host) => (await room.run(host.client.getStatus())).leaders[0],
  }));
  await summon([task('t')], { deputies });
  await world.advance(MINUTE);
  world.partition([c], [a, b]);
  await world.advance(2 * HOUR);
  world.heal();
  await world.advance(MINUTE);
  for (const host of [a, b, c])
    expect(await leadership(host)).toMatchObject({ leader: a.did, term: 0, majority: true });
});

test('a leader that can send but not hear is replaced', async () => {
  const { a, b, c, w, deputies, world, summon, ended } = await council();
  const id = await summon([task('t')], { deputies });
  await world.advance(1_000);
  world.partition([b, c, w], [a], { oneWay: true });
  w.client.work(agreeable);
  expect(deputies).toContain((await ended(id, w)).leader);
});

test('a single deputy is refused with the reason, absent ones are warned of, and a handover goes only to a voter', async () => {
  const { a, b, c, w, deputies, run, summon, ended } = await council();
  for (const named of [[b.did], [b.did, b.did], [a.did, b.did]]) {
    await expect(summon([task('t')], { deputies: named })).rejects.toMatchObject({
      code: 'invalid_input',
      message: expect.stringContaining('single deputy'),
    });
  }
  const id = await summon([task('t')], { deputies });
  await expect(run(a.client.handOver(id, w.did))).rejects.toMatchObject({ code: 'invalid_input' });
  await run(a.client.handOver(id, b.did));
  w.client.work(agreeable);
  expect((await ended(id)).leader).toBe(b.did);

  for (const host of [b, c]) host.crash();
  expect((await run(a.client.summon({ goal: 'g', steps: [task('t')], deputies }))).warnings).toMatchObject([
    { code: 'no_majority' },
  ]);
});

test('a failed chain with deputies can still be retried, long after', async () => {
  const { a, w, deputies, world, run, summon, ended } = await council();
  w.client.work(({ attempt }) => ({ status: attempt === 1 ? 'failed' : 'completed' }));
  const id = await summon([task('t', [], { max_retries: 0 })], { deputies });
  await ended(id);
  await world.advance(MINUTE);
  await run(a.client.retryStep('t'));
  expect((await ended(id)).status).toBe('completed');
});

test('idle chains with deputies share one heartbeat for each peer', async () => {
  const { a, deputies, world, run } = await council();
  const framesOnceThereAre = async (chains: number) => {
    const { length } = await run(a.client.listChains());
    const summon = () => a.client.summon({ goal: 'Wait', steps: [task('t')], deputies });
    await run(Promise.all(Array.from({ length: chains - length }, summon)));
    await world.advance(10_000);
    const before = world.switchboard.traffic.frames;
    await world.advance(30_000);
    return world.switchboard.traffic.frames - before;
  };
  const withOne = await framesOnceThereAre(1);
  const withMany = await framesOnceThereAre(200);
  expect(withMany).toBeLessThan(1.1 * withOne);
});

test('a failed chain whose leader is gone elects another when its step is retried', async () => {
  const { a, b, w, deputies, world, run, summon, ended } = await council();
  const id = await summon([task('t', [], { max_retries: 0 })], { deputies });
  await run(a.client.handOver(id, b.did));
  await run(w.client.claimStep('t').then(() => w.client.submitStep('t', { status: 'failed', memo: 'no' })));
  await world.advance(30_000);
  b.crash();
  await world.advance(30_000);
  await run(a.client.retryStep('t', { chain_id: id }));
  w.client.work(agreeable);
  const { status, leader } = await ended(id);
  expect(status).toBe('completed');
  expect(leader).not.toBe(b.did);
});
