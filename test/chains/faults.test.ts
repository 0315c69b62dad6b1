import { expect, test } from 'vitest';
import type { HeldStep } from '../../src/index.js';
import { agentLogId } from '../../src/protocol/ids.js';
import { verifyExport } from '../../src/verify/export.js';
import { agreeable, lab, outcomes, stepOf, task } from '../support/sim.js';

const executing = (chain) => chain.steps[0].status === 'executing';

test('a step that outlasts many leases keeps its holder', async () => {
  const { b, summon, ended } = await lab({ a: { leaseMs: 400 }, b: {} });
  b.client.work(() => b.delay(20_000).then(() => 'done'));
  expect(outcomes(await ended(await summon([task('t')])), 't')).toEqual(['accepted']);
});

test('a result finished while the leader is down is accepted on its return, and the step does not run again', async () => {
  const { a, b, run, world, summon, get, ended } = await lab({ a: {}, b: {} });
  const id = await summon([task('t'), task('next', ['t'])]);
  await run(b.client.claimStep('t'));
  a.crash();
  expect(await run(b.client.submitStep('t', { memo: 'done' }))).toEqual({ state: 'queued' });
  expect(stepOf(await get(id, b), 't').waiting?.reason).toBe('leader_offline');
  await expect(run(b.client.cancelChain(id))).rejects.toMatchObject({ code: 'leader_offline' });

  await world.advance(60_000);
  await b.restart();
  await a.restart();
  a.client.work(agreeable);
  expect(stepOf(await ended(id), 't')).toMatchObject({ attempts: 1, assigned_to: b.did, result: { memo: 'done' } });
  await world.advance(1_000);
  expect((await run(b.client.getStatus())).queued).toBe(0);
});

test('a queued result reaches the leader through another member, though the two are never online together', async () => {
  const { a, b, c, run, world, summon, ended } = await lab({ a: {}, b: {}, c: {} });
  const id = await summon([task('t')]);
  await run(b.client.claimStep('t'));
  a.crash();
  const content = 'large '.repeat(100_000);
  await run(b.client.submitStep('t', { memo: 'done', artifacts: [{ artifact_type: 'data', content }] }));
  await world.advance(1_000);
  b.crash();
  await a.restart();
  a.client.work(agreeable);
  const [step] = (await ended(id, c)).steps;
  expect(step).toMatchObject({ attempts: 1, assigned_to: b.did });
  expect((await run(a.client.getArtifact(step.result.artifacts[0].cid))).content).toBe(content);
});

test('Durable: a chain survives a crash the moment that summon returns', async () => {
  const { a, summon, ended } = await lab({ a: {} }, { faults: { writeMs: [5, 50] } });
  const id = await summon([task('t')]);
  await a.restart();
  a.client.work(agreeable);
  expect((await ended(id)).status).toBe('completed');
});

test('a commit that is not yet on the disk is shown to nobody', async () => {
  const { a, b, world } = await lab({ a: {}, b: {} }, { faults: { writeMs: [400, 400] } });
  await world.advance(2_000);
  const heard: unknown[] = [];
  for (const { client } of [a, b]) client.on('chain', (event) => heard.push(event));
  a.client.summon({ goal: 'g' });
  await world.advance(390);
  await a.restart();
  await world.advance(10_000);
  expect(heard).toEqual([]);
  for (const { client } of [a, b]) expect(await world.run(client.listChains())).toEqual([]);
});

test('Exclusive: a holder frozen past its lease is aborted on thawing, and its result does not count', async () => {
  const { b, c, world, summon, when, ended, get } = await lab({ a: {}, b: {}, c: {} });
  let signal: AbortSignal | undefined;
  b.client.work((_, context) => {
    signal = context.signal;
    return b.delay(1_000).then(() => 'late');
  });
  const id = await summon([task('t'), task('next', ['t'], { requirements: { capabilities: ['never'] } })]);
  await when(id, executing);
  b.freeze();
  c.client.work(() => 'on time');
  await when(id, (chain) => chain.steps[0].status === 'completed');
  b.thaw();
  await world.until(() => signal?.aborted);
  await world.advance(5_000);
  const chain = await get(id, b);
  expect(chain.steps[0]).toMatchObject({ assigned_to: c.did, result: { memo: 'on time' } });
  expect(outcomes(chain, 't')).toEqual(['superseded', 'accepted']);
  await world.run(world.hosts[0].client.cancelChain(id));
  await ended(id);
});

test('a holder cut off past its lease still counts if nobody else was granted the step', async () => {
  const { a, b, world, summon, when, ended } = await lab({ a: {}, b: {} });
  let runs = 0;
  b.client.work(() => b.delay(60_000).then(() => `run ${++runs}`), { concurrency: 2 });
  const id = await summon([task('t')]);
  await when(id, executing);
  world.partition([a], [b]);
  await when(id, (chain) => outcomes(chain, 't')[0] === 'lost');
  world.heal();
  expect((await ended(id)).steps[0]).toMatchObject({ attempts: 1, result: { memo: 'run 1' } });
});

test('a step restarts elsewhere within the lease and two seconds of its worker dying, with the same idempotency key', async () => {
  const { b, c, world, summon, when, ended } = await lab({ a: {}, b: {}, c: {} });
  const seen: HeldStep[] = [];
  b.client.work((step) => new Promise(() => seen.push(step)));
  const id = await summon([task('t')]);
  await when(id, executing);
  b.crash();
  const diedAt = world.elapsedMs;
  c.client.work((step) => String(seen.push(step)));
  await ended(id);
  expect(world.elapsedMs - diedAt).toBeLessThan(17_000);
  expect(seen[1]).toMatchObject({ attempt: 2, idempotency_key: seen[0].idempotency_key });
});

test('a step that kills its worker every time fails the chain, with the reason', async () => {
  const { a, b, world, summon, ended } = await lab({ a: {}, b: {} });
  const id = await summon([task('t')]);
  let hasEnded = false;
  a.client.waitForChain(id).then(() => {
    hasEnded = true;
  });
  let deaths = 0;
  while (!hasEnded) {
    const before = deaths;
    b.client.work(() => new Promise(() => deaths++));
    await world.until(() => hasEnded || deaths > before);
    await b.restart();
  }
  expect(deaths).toBe(4);
  expect((await ended(id)).reason).toMatch(/"t" lost its lease 4 times.*died and restarted/);
});

test.each([
  ['sleeps', (host) => host.sleep(3_600_000 * 2)],
  ['is frozen', async (host, world) => [host.freeze(), await world.advance(60_000), host.thaw()]],
])('a leader that %s takes no lease away on waking', async (_, absence) => {
  const { a, b, world, summon, when, ended } = await lab({ a: {}, b: {} });
  b.client.work(() => b.delay(30_000).then(() => 'done'));
  const id = await summon([task('t')]);
  await when(id, executing);
  a.client.work(agreeable);
  await absence(a, world);
  expect((await ended(id)).steps[0]).toMatchObject({ attempts: 1, assigned_to: b.did });
});

test('a full disk acknowledges nothing, stops the node clearly, and loses nothing acknowledged before', async () => {
  const { a, run, summon } = await lab({ a: {} });
  const notices: unknown[] = [];
  const id = await summon([task('t')]);
  a.client.on('notice', (notice) => notices.push(notice));
  a.drive.isFull = true;
  await expect(summon([task('u')])).rejects.toMatchObject({ code: 'storage_failed' });
  await expect(run(a.client.listChains())).rejects.toMatchObject({ code: 'storage_failed' });
  expect(notices).toContainEqual(expect.objectContaining({ level: 'fatal' }));
  a.drive.isFull = false;
  await a.restart();
  expect(await run(a.client.listChains())).toMatchObject([{ chain_id: id }]);
});

test('a store from a newer release is refused, and left as it was', async () => {
  const { a } = await lab({ a: {} });
  await a.stop();
  a.drive.entries.set('format', Buffer.from('3'));
  const before = a.backup();
  await expect(a.restart()).rejects.toMatchObject({
    code: 'unsupported_format',
    message: expect.stringContaining('newer'),
  });
  expect(a.backup()).toEqual(before);
});

test('many large results queued at once still make commits that members take', async () => {
  const { a, b, run, summon } = await lab({ a: {}, b: {} });
  await summon(Array.from({ length: 20 }, (_, n) => task(`s${n}`)));
  const held = await run(b.client.getPendingSteps({ max: 20 }));
  a.crash();
  const artifacts = (step: string) =>
    Array.from({ length: 1_000 }, (_, n) => ({ artifact_type: 'a', content: `${step} ${n}` }));
  await run(Promise.all(held.map(({ step_id }) => b.client.submitStep(step_id, { artifacts: artifacts(step_id) }))));
  const queue = agentLogId('lab', b.did);
  const { text } = await run(b.client.exportLog(queue));
  expect(verifyExport(text)).toEqual({ ok: true, problems: [] });
});
