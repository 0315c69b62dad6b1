/** Draws the chain or mission of a run, and starts it. */
import { POLICIES } from '../../src/rules/mission/records.js';
import type { Random } from '../../test/sim/random.js';
import type { Host } from '../../test/sim/world.js';
import { randomPlan } from '../../test/support/random-plan.js';
import type { Stage, Undertaking } from './stage.js';

/** A world begins at midnight, so one of these is open and the other shut, until a clock jumps. */
export const WINDOWS = [
  ['23:00', '00:01'],
  ['00:01', '12:00'],
].map(([startTime = '', endTime = '']) => ({
  recurrence: { type: 'daily' as const, startTime, endTime },
  timeZone: 'UTC',
}));

function randomMission(random: Random) {
  const { steps, allow_self_review } = randomPlan(random, 3);
  return {
    steps,
    allowSelfReview: allow_self_review,
    policy: random.pick(POLICIES),
    approvalGates: ['publish', 'send'],
    cadence: { intervalMs: random.pick([1, 2_000]) },
    maxCycles: random.pick([2, 2, 3]),
    budget: random.chance(0.3)
      ? random.pick([{ maxSteps: random.between([2, 6]) }, { maxCost: 0.3 }, { maxTokens: 300 }])
      : undefined,
    window: random.chance(0.1) ? random.pick(WINDOWS) : undefined,
  };
}

export async function undertake({ world, random, checker, findings }: Stage): Promise<Undertaking> {
  const creator = world.hosts[0] as Host;
  const { client, did: by } = creator;
  const voters = random.chance(0.6) ? world.hosts.slice(0, random.pick([3, world.hosts.length])) : [];
  const common = { goal: 'Survive', deputies: voters.slice(1).map(({ did }) => did) };
  const isMission = random.chance(0.4);
  const id = isMission
    ? (await world.run(client.createMission({ ...common, ...randomMission(random) }))).id
    : (await world.run(client.summon({ ...common, ...randomPlan(random, 6) }))).chain_id;
  checker.acknowledged.record({ call: isMission ? 'createMission' : 'summon', id, by });
  const kind = `${isMission ? 'missions' : 'chains'} ${voters.length > 0 ? 'with' : 'without'} deputies`;
  findings.count(kind);
  findings.tell(`${id}, one of the ${kind}; ${world.hosts.length} hosts, ${voters.length} voters`);
  return { id, isMission, creator, voters };
}
