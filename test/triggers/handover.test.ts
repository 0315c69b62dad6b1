import { expect, test } from 'vitest';
import { targetsOf } from '../../src/cli/triggers/actions.js';
import { lab } from '../support/sim.js';

test("a trigger finds its node's mission and chain after a handover, and no bystander's trigger does", async () => {
  const { a, b, c, run, summon, world } = await lab({ a: {}, b: {}, c: {} });
  const steps = [{ step_id: 'hold', wait_for: 'ci' }];
  const mission = await run(a.client.createMission({ name: 'release', goal: 'G', cadence: 'manual', steps }));
  const chain = await summon(steps, { params: { sha: { type: 'string' } }, args: { sha: 'abc' } });
  for (const id of [mission.id, chain]) await run(a.client.handOver(id, b.did));
  await world.advance(1_000);
  expect(await run(a.client.getChain(chain))).toMatchObject({ leader: b.did, creator: a.did });

  const byName = { is: 'run-mission', mission: 'release', args: {} } as const;
  const byArgs = { is: 'signal', name: 'ci', to: { match: { sha: 'event.body' } } } as const;
  const event = { body: 'abc' };
  expect(await run(targetsOf(a.client, byName, event))).toEqual([mission.id]);
  expect(await run(targetsOf(a.client, byArgs, event))).toEqual([chain]);
  expect(await run(a.client.signalChain(chain, 'ci'))).toMatchObject({ state: 'accepted' });
  expect(await run(targetsOf(c.client, byArgs, event))).toEqual([]);
  await expect(run(targetsOf(c.client, byName, event))).rejects.toThrow(/no live mission/);
});
