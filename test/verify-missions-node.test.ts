/** A node's checks of its missions, and faults in leading them that the checker brought to light. */
import { expect, test } from 'vitest';
import { verifyExport } from '../src/verify/export.js';
import { missionLab } from './support/missions.js';
import { agreeable, outcomes, stepOf } from './support/sim.js';

const SOUND = { ok: true, problems: [] };

test("a cycle's ID narrows the audit log to that cycle, while verify and export cover the whole log", async () => {
  const { a, run, create, over } = await missionLab({ a: {} });
  a.client.work(agreeable);
  const { id } = await over(await create({ maxCycles: 2 }));
  const whole = await run(a.client.auditLog(id));
  const second = await run(a.client.auditLog(`${id}.2`));
  expect(whole.at(-1)?.type).toBe('mission_completed');
  expect(second).toEqual(whole.filter(({ chain_id }) => chain_id === `${id}.2`));
  expect(second.map(({ type }) => type)).toEqual(expect.arrayContaining(['cycle_started', 'submit', 'checkpoint']));
  expect(await run(a.client.verify(`${id}.2`))).toEqual(SOUND);
  expect(await run(a.client.exportLog(`${id}.2`))).toEqual(await run(a.client.exportLog(id)));
  await expect(run(a.client.verify(`${id}.3`))).rejects.toMatchObject({ code: 'not_found' });
});

test('a long history is read in slices: the log grows meanwhile, and closing the node ends the call', async () => {
  const { a, run, create, once } = await missionLab({ a: {} });
  a.client.work(agreeable);
  const id = await create({ cadence: { intervalMs: 1 } });
  await once(id, ({ cycles }) => cycles.length > 80);

  let hasTimerRun = false;
  const checks = Promise.all([a.client.verify(id), a.client.exportLog(id), a.client.auditLog(id)]);
  a.delay(0).then(() => {
    hasTimerRun = true;
  });
  const paused = a.client.pauseMission(id);
  const [verdict, { text }, trail] = await run(checks);
  expect(hasTimerRun).toBe(true);
  expect([verdict, verifyExport(text)]).toEqual([SOUND, SOUND]);
  await run(paused);
  const later = await run(a.client.auditLog(id));
  expect(later.length).toBeGreaterThan(trail.length);
  expect(later.slice(0, trail.length)).toEqual(trail);

  const cut = [a.client.verify(id), a.client.exportLog(id), a.client.auditLog(id)].map((call) =>
    call.catch(({ code }) => code),
  );
  await run(a.delay(0).then(() => a.client.close()));
  expect(await run(Promise.all(cut))).toEqual(['closed', 'closed', 'closed']);
});

test('a claim that comes just behind a complete is refused', async () => {
  const { a, run, create, once, over } = await missionLab({ a: {} });
  const id = await create({});
  await once(id, ({ cycles }) => cycles.length > 0);
  const completed = a.client.completeMission(id);
  const claimed = a
    .delay(0)
    .then(() => a.client.claimStep('t'))
    .catch(({ code }) => code);
  await run(completed);
  expect(await run(claimed)).toBe('not_ready');
  await over(id);
});

test('a result that comes after its cycle has ended leaves that cycle as it was', async () => {
  const { a, b, world, run, create, once, when, get, over } = await missionLab({ a: { leaseMs: 3_000 }, b: {} });
  b.client.work(() => b.delay(5_000).then(() => 'Late'));
  const id = await create({ maxCycles: 1 });
  await once(id, ({ cycles }) => cycles.length > 0);
  await when(`${id}.1`, (chain) => stepOf(chain, 't').status === 'executing');
  world.partition([a], [b]);
  a.client.work(agreeable);
  await over(id);
  await world.until(async () => (await b.client.getStatus()).queued > 0);
  world.heal();
  await world.until(async () => (await b.client.getStatus()).queued === 0);
  expect(outcomes(await get(`${id}.1`), 't')).toEqual(['lost', 'accepted']);
  expect(await run(a.client.verify(id))).toEqual(SOUND);
});
