import fc from 'fast-check';
import { expect, test } from 'vitest';
import type { Did } from '../../src/identity/did.js';
import { rolesOf } from '../../src/rules/swarm/roles.js';
import { agreeable, lab, review, stepOf, task } from '../support/sim.js';

async function threeWorkers(options = {}) {
  const room = await lab({ lead: {}, a: {}, b: {}, c: {} }, options);
  const { world, run, lead, a, b, c } = room;
  for (const { client } of [a, b, c]) client.work(agreeable);
  await world.advance(500);
  const status = (host = lead) => run(host.client.getSwarmStatus());
  const { agents } = await status();
  const holderOf = (role: string) =>
    [a, b, c].find(({ did }) => agents.find((agent) => agent.did === did)?.role === role) as typeof a;
  return {
    ...room,
    status,
    explorer: holderOf('explorer'),
    worker: holderOf('worker'),
    validator: holderOf('validator'),
  };
}

test('roles do not depend on order, and a newcomer changes at most two', () => {
  const dids = fc.uniqueArray(fc.string({ minLength: 1 }), { minLength: 1, maxLength: 40, size: 'max' });
  fc.assert(
    fc.property(dids, (names) => {
      const all = names as Did[];
      const after = rolesOf(all);
      expect(rolesOf(all.toReversed())).toEqual(after);
      expect(new Set(after.values()).size).toBe(Math.min(3, all.length));
      expect([...rolesOf(all.slice(1))].filter(([did, role]) => after.get(did) !== role).length).toBeLessThanOrEqual(2);
    }),
  );
});

test('every node names the same roles, and they are dealt again when an agent goes', async () => {
  const { world, lead, validator, status } = await threeWorkers();
  const seen = await status();
  expect(seen.totals).toEqual({
    agents: 4,
    health: { healthy: 4, late: 0, gone: 0 },
    roles: { explorer: 1, worker: 1, validator: 1 },
    concurrency: 3,
    holding: 0,
  });
  expect(seen.agents.filter(({ self }) => self).map(({ did, role }) => [did, role])).toEqual([[lead.did, undefined]]);
  for (const host of world.hosts)
    expect((await status(host)).agents.map(({ role }) => role)).toEqual(seen.agents.map(({ role }) => role));
  await validator.stop();
  await world.advance(100);
  expect((await status()).totals.roles).toEqual({ explorer: 0, worker: 1, validator: 1 });
});

test('a silent agent is late, then gone, then forgotten, and healthy once it is back', async () => {
  const { world, run, a, b } = await lab({ a: {}, b: {} });
  const health = async () =>
    (await run(a.client.getSwarmStatus('lab'))).agents.filter(({ did }) => did === b.did).map((agent) => agent.health);
  b.freeze();
  const seen = new Set<string>();
  for (let second = 0; second < 12; second++, await world.advance(1_000)) seen.add(String(await health()));
  expect([...seen]).toEqual(['healthy', 'late', 'gone']);
  b.thaw();
  await world.advance(5_000);
  expect(await health()).toEqual(['healthy']);
  await b.stop();
  await world.advance(3_000_000);
  expect(await health()).toEqual(['gone']);
  await world.advance(700_000);
  expect(await health()).toEqual([]);
});

test.each([1, 2, 3])('each step goes to the agent of its role, whoever claims first (seed %i)', async (seed) => {
  const { summon, ended, explorer, worker, validator } = await threeWorkers({ seed });
  const chain = await ended(
    await summon([task('scout', [], { role: 'explorer' }), task('build', ['scout']), review('check', ['build'])]),
  );
  expect(chain.steps.map(({ assigned_to }) => assigned_to)).toEqual([explorer.did, worker.did, validator.did]);
});

test('no step idles for want of its role', async () => {
  const { summon, ended } = await threeWorkers();
  const chain = await ended(await summon(['x', 'y', 'z'].map((id) => task(id, [], { role: 'explorer' }))));
  expect(new Set(chain.steps.map(({ assigned_to }) => assigned_to)).size).toBe(3);
});

test('an agent that has just frozen costs no lease, and a late one is passed over', async () => {
  const { world, summon, ended, when, worker, status } = await threeWorkers();
  const id = await summon([task('gated', [], { action: 'publish' })]);
  await world.advance(100);
  worker.freeze();
  expect(stepOf(await ended(await summon([task('t')])), 't').history).toHaveLength(1);
  while ((await status()).totals.health.late === 0) await world.advance(100);
  const { client } = world.hosts[0] as typeof worker;
  const [request] = await world.run(client.listApprovals());
  await world.run(client.approve(request?.id as string));
  const chain = await when(id, (chain) => stepOf(chain, 'gated').assigned_to);
  expect(stepOf(chain, 'gated').assigned_to).not.toBe(worker.did);
});

test('an agent that works by hand gets the step of its role first, and then any other', async () => {
  const { run, summon, b } = await lab({ a: {}, b: {} });
  await summon([task('scout', [], { role: 'explorer' }), task('build')]);
  const take = async (max: number) =>
    (await run(b.client.getPendingSteps({ max, waitMs: 1_000 }))).map(({ step_id }) => step_id);
  expect(await take(1)).toEqual(['build']);
  expect(await take(2)).toEqual(['build', 'scout']);
});

test("only a mission's team takes its steps", async () => {
  const { world, run, get, ended, a, b, c } = await lab({ a: {}, b: {}, c: {} });
  c.client.work(agreeable);
  const { id } = await run(
    a.client.createMission({ goal: 'Keep to the team', steps: [task('x'), task('y')], team: [b.did], maxCycles: 1 }),
  );
  await world.advance(5_000);
  const chain_id = (await run(a.client.getMission(id))).cycles[0]?.chain_id as string;
  expect(stepOf(await get(chain_id), 'x').waiting?.reason).toBe('no_eligible_agent');
  expect(await run(c.client.getPendingSteps())).toEqual([]);
  await expect(run(c.client.claimStep('x'))).rejects.toMatchObject({
    code: 'not_eligible',
    message: expect.stringMatching(/team/),
  });
  b.client.work(agreeable);
  expect((await run(a.client.waitForMission(id))).status).toBe('completed');
  expect((await ended(chain_id)).steps.map(({ assigned_to }) => assigned_to)).toEqual([b.did, b.did]);
});
