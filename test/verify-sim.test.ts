/** Random plans on the real node, under faults. They must finish once the faults end, look the same everywhere, and verify. */
import { expect, test } from 'vitest';
import type { Chain } from '../src/operations/shapes.js';
import { verifyExport } from '../src/verify/export.js';
import { NO_FAULTS } from './sim/faults.js';
import { type Host, World } from './sim/world.js';
import { randomPlan, seedsOf } from './support/random-plan.js';
import { hire, lacksReviewer, recorded, strike, unlessRefused } from './support/storm.js';

const TICK_MS = 700;
const STORMY_TICKS = 25;
const CALM_TICKS = 600;

/** Answers requests and sees to failed steps, as a person would. Returns the chain as it was before. */
async function operate({ random }: World, { client }: Host, chain_id: string): Promise<Chain> {
  const chain = await client.getChain(chain_id);
  for (const { id } of await client.listApprovals())
    await (random.chance(0.1) ? client.deny(id) : client.approve(id)).catch(unlessRefused);
  for (const { step_id, status } of chain.steps) {
    if (status !== 'failed' && status !== 'rejected') continue;
    await client[random.pick(['retryStep', 'skipStep'] as const)](step_id, { chain_id }).catch(unlessRefused);
  }
  return chain;
}

test.each(seedsOf(30))('a random plan finishes, converges and verifies (seed %i)', async (seed) => {
  const world = new World({ seed, faults: { skewMs: 60_000 } });
  const { random } = world;
  const leader = await hire(world);
  for (let others = 0; others < 3; others++) await hire(world);
  const { chain_id } = await world.run(leader.client.summon({ goal: 'Survive', ...randomPlan(random) }));

  Object.assign(world.faults, {
    loss: random.pick([0, 0.05, 0.3]),
    duplication: 0.05,
    reordering: 0.1,
    writeMs: [1, 30],
  });
  let chain = await world.run(leader.client.getChain(chain_id));
  for (let tick = 0; tick < STORMY_TICKS && chain.status !== 'completed'; tick++) {
    await strike(world);
    await world.advance(random.between([0, TICK_MS]));
    chain = await world.run(operate(world, leader, chain_id));
  }

  Object.assign(world.faults, NO_FAULTS);
  world.heal();
  for (let tick = 1; tick <= CALM_TICKS && chain.status !== 'completed'; tick++) {
    await world.advance(TICK_MS);
    chain = await world.run(operate(world, leader, chain_id));
    if (tick % 20 === 0 && lacksReviewer(chain)) await hire(world);
  }
  expect(chain.steps.filter(({ status }) => status !== 'completed' && status !== 'skipped')).toEqual([]);
  expect(chain.status).toBe('completed');

  const views = () => Promise.all(world.hosts.map(async ({ client }) => recorded(await client.waitForChain(chain_id))));
  await world.until(async () => new Set((await views()).map((view) => JSON.stringify(view))).size === 1);
  for (const { client } of [leader, random.pick(world.hosts)]) {
    expect(await world.run(client.verify(chain_id))).toEqual({ ok: true, problems: [] });
  }
  const { text } = await world.run(random.pick(world.hosts).client.exportLog(chain_id));
  expect(verifyExport(text)).toEqual({ ok: true, problems: [] });
});
