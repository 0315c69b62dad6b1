/** Random missions on the real node, under faults. They must end once the faults do, look the same everywhere, and verify. */
import { expect, test } from 'vitest';
import type { MissionInfo } from '../src/operations/missions.js';
import { POLICIES } from '../src/rules/mission/records.js';
import { verifyExport } from '../src/verify/export.js';
import { NO_FAULTS } from './sim/faults.js';
import type { Random } from './sim/random.js';
import { type Host, World } from './sim/world.js';
import { randomPlan, seedsOf } from './support/random-plan.js';
import { hire, lacksReviewer, recorded, strike, unlessRefused } from './support/storm.js';

const TICK_MS = 700;
const STORMY_TICKS = 30;
const CALM_TICKS = 1500;
const SOUND = { ok: true, problems: [] };

/** A world begins at midnight, so these open or close within a run. */
const WINDOWS = [
  ['23:00', '00:01'],
  ['00:01', '12:00'],
].map(([startTime = '', endTime = '']) => ({
  recurrence: { type: 'daily' as const, startTime, endTime },
  timeZone: 'UTC',
}));

function randomMission(random: Random, seed: number) {
  const { steps, allow_self_review } = randomPlan(random);
  return {
    goal: 'Survive',
    steps,
    allowSelfReview: allow_self_review,
    policy: POLICIES[seed % POLICIES.length],
    approvalGates: random.chance(0.3) ? undefined : random.pick([['publish'], ['send']]),
    cadence: { intervalMs: random.pick([1, 5_000]) },
    maxCycles: random.between([2, 4]),
    budget: random.chance(0.25)
      ? undefined
      : random.pick([{ maxSteps: random.between([2, 12]) }, { maxCost: 0.5 }, { maxTokens: 400 }]),
    window: random.chance(0.3) ? random.pick(WINDOWS) : undefined,
  };
}

const isOver = ({ endedAt }: MissionInfo): boolean => endedAt !== undefined;

async function answerRequests({ random }: World, { client }: Host): Promise<void> {
  for (const { id } of await client.listApprovals())
    await (random.chance(0.08) ? client.deny(id) : client.approve(id)).catch(unlessRefused);
}

async function meddle({ random }: World, { client }: Host, { id, cycles }: MissionInfo): Promise<void> {
  const chain_id = cycles.at(-1)?.chain_id ?? id;
  const whims: [number, () => Promise<unknown>][] = [
    [0.08, () => client.pauseMission(id)],
    [0.4, () => client.resumeMission(id)],
    [0.08, () => client.setMissionTimeWindow(id, random.pick([null, ...WINDOWS]))],
    [0.02, () => client.cancelChain(chain_id)],
    [0.1, () => client[random.pick(['retryStep', 'skipStep'] as const)]('s0', { chain_id })],
    [0.005, () => client.completeMission(id)],
  ];
  await Promise.all(whims.map(([chance, whim]) => random.chance(chance) && whim().catch(unlessRefused)));
}

test.each(seedsOf(15))('a random mission ends, converges and verifies (seed %i)', async (seed) => {
  const world = new World({ seed, faults: { skewMs: 30_000 } });
  const { random, run } = world;
  const leader = await hire(world);
  const approver = await hire(world);
  for (let others = 0; others < 2; others++) await hire(world);
  const spec = { ...randomMission(random, seed), approvers: [leader.did, approver.did] };
  let mission: MissionInfo = await run(leader.client.createMission(spec));
  const { id } = mission;

  Object.assign(world.faults, {
    loss: random.pick([0, 0.05, 0.3]),
    duplication: 0.05,
    reordering: 0.1,
    writeMs: [1, 30],
  });
  for (let tick = 0; tick < STORMY_TICKS && !isOver(mission); tick++) {
    await strike(world);
    await world.advance(random.between([0, TICK_MS]));
    await run(Promise.all([answerRequests(world, leader), meddle(world, leader, mission)]));
    mission = await run(leader.client.getMission(id));
  }

  Object.assign(world.faults, NO_FAULTS);
  world.heal();
  await run(leader.client.resumeMission(id).catch(unlessRefused));
  await run(leader.client.setMissionTimeWindow(id, null).catch(unlessRefused));
  for (let tick = 1; tick <= CALM_TICKS && !isOver(mission); tick++) {
    await world.advance(TICK_MS);
    await run(answerRequests(world, approver));
    mission = await run(leader.client.getMission(id));
    const cycle = mission.cycles.at(-1);
    if (tick % 20 === 0 && cycle && lacksReviewer(await run(leader.client.getChain(cycle.chain_id)))) await hire(world);
  }
  expect(await run(leader.client.verify(id))).toEqual(SOUND);
  expect(mission.status, JSON.stringify(mission)).toMatch(/completed|failed/);

  const viewOf = async ({ client }: Host) => [
    await client.waitForMission(id),
    await client.listCheckpoints(id),
    await Promise.all(mission.cycles.map(async ({ chain_id }) => recorded(await client.getChain(chain_id)))),
  ];
  const [ours, ...theirs] = await run(Promise.all(world.hosts.map(viewOf)));
  for (const view of theirs) expect(view).toEqual(ours);
  const { text } = await run(random.pick(world.hosts).client.exportLog(id));
  expect(verifyExport(text)).toEqual(SOUND);
});
