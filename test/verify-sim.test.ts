/** Random plans on the real node, under faults. They must finish once the faults end, look the same everywhere, and verify. */
import { expect, test } from 'vitest';
import { SocietyError } from '../src/errors.js';
import type { WorkHandler } from '../src/operations/engine.js';
import type { Chain } from '../src/operations/shapes.js';
import { verifyExport } from '../src/verify/export.js';
import { NO_FAULTS } from './sim/faults.js';
import { type Host, World } from './sim/world.js';
import { randomPlan, seedsOf } from './support/random-plan.js';

const LEASE_MS = 3_000;
const TICK_MS = 700;
const STORMY_TICKS = 25;
const CALM_TICKS = 600;

/** An operator may be too late, or find the node closed. Anything but a named refusal is a bug. */
function unlessRefused(error: unknown): void {
  if (!(error instanceof SocietyError) || error.code === 'internal') throw error;
}

function fickleAgent(world: World, host: Host): WorkHandler {
  const random = world.random.fork(`agent ${host.name} ${world.elapsedMs}`);
  return async (step, { signal, requestApproval }) => {
    await host.delay(random.between([0, random.chance(0.2) ? 2 * LEASE_MS : 300]), signal);
    if (random.chance(0.1)) await requestApproval('send');
    if (random.chance(0.1)) throw new Error('It broke.');
    if (step.kind !== 'review') return random.chance(0.1) ? 'Long. '.repeat(1000) : `Done by ${host.name}`;
    if (random.chance(0.7)) return { decision: 'approve' };
    const subjects = step.subjects && random.chance(0.5) ? [random.pick(step.subjects)] : undefined;
    return { decision: random.pick(['reject', 'request_revision'] as const), feedback: 'Not yet.', subjects };
  };
}

function employ(world: World, host: Host): void {
  host.client.work(fickleAgent(world, host), { concurrency: world.random.between([1, 2]) });
}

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

async function strike(world: World): Promise<void> {
  const { random, hosts } = world;
  const victim = random.pick(hosts);
  const fault = random.pick(['crash', 'stop', 'freeze', 'partition', 'heal', 'heal', 'none', 'none'] as const);
  if (fault === 'heal') world.heal();
  if (fault === 'partition')
    world.partition(
      [victim],
      hosts.filter((host) => host !== victim),
      { oneWay: random.chance(0.3) },
    );
  if (fault === 'freeze') {
    victim.freeze();
    await world.advance(random.between([100, 2 * LEASE_MS]));
    victim.thaw();
  }
  if (fault === 'crash' || fault === 'stop') {
    await victim[fault]();
    await world.advance(random.between([0, 2 * LEASE_MS]));
    employ(world, await victim.restart());
  }
}

/** An agent cannot review what it wrote, so a tangled plan can run out of reviewers. Newcomers settle that. */
async function hire(world: World): Promise<Host> {
  const host = await world.start(`agent${world.hosts.length}`, { capabilities: ['code'], leaseMs: LEASE_MS });
  employ(world, host);
  return host;
}

const lacksReviewer = ({ steps }: Chain): boolean =>
  steps.some(({ kind, waiting }) => kind === 'review' && waiting?.reason === 'no_eligible_agent');

/** Why a step waits depends on who is looking. */
const recorded = (chain: Chain) => ({ ...chain, steps: chain.steps.map(({ waiting, ...step }) => step) });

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
