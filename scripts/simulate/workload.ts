/** Draws the chains and the mission of a run, and starts them all at once. */

import type { SocietyClient } from '../../src/operations/client.js';
import { POLICIES } from '../../src/rules/mission/records.js';
import type { Host } from '../../test/sim/world.js';
import { randomPlan } from '../../test/support/random-plan.js';
import { WAGGLE } from '../../test/support/releases.js';
import { drawPlan, GATES } from './plans/draw.js';
import { type Run, readers, type Work } from './run.js';

const PARKED_WITHIN_MS = 2_500;

/** A world begins at midnight, so one of these is open and the other closed, until a clock jumps. */
export const WINDOWS = [
  ['23:00', '00:01'],
  ['00:01', '12:00'],
].map(([startTime = '', endTime = '']) => ({
  recurrence: { type: 'daily' as const, startTime, endTime },
  timeZone: 'UTC',
}));

function randomMission({ random, scenario }: Run) {
  const { on_max_retries, allow_self_review, ...plan } = scenario.hasDynamicPlans
    ? drawPlan(random, true)
    : randomPlan(random, 3);
  return {
    ...plan,
    allowSelfReview: allow_self_review,
    policy: random.pick(POLICIES),
    approvalGates: GATES,
    cadence:
      scenario.hasDynamicPlans && random.chance(0.4) ? ('manual' as const) : { intervalMs: random.pick([1, 2_000]) },
    // A running mission can be compacted only once two cycles have completed.
    maxCycles: random.pick([2, 2, 3]) + Number(scenario.hasPruning),
    budget: random.chance(0.3)
      ? random.pick([{ maxSteps: random.between([2, 6]) }, { maxCost: 0.3 }, { maxTokens: 300 }])
      : undefined,
    window: random.chance(0.1) ? random.pick(WINDOWS) : undefined,
  };
}

type Plan = Omit<NonNullable<Parameters<SocietyClient['summon']>[0]>, 'goal' | 'deputies'>;
type Create = (client: SocietyClient, common: { goal: string; deputies: string[] }) => Promise<string>;

async function start(run: Run, isMission: boolean, create: Create, hasKey = false): Promise<Work> {
  const { scenario, world, random, checker, recorder } = run;
  const hasMany = scenario.chains > 1;
  // With pruning, one host creates everything and prunes nothing, so that the others can always fetch a log again.
  // The founder makes any replacement, so another host is the approver whose key it replaces.
  const creator =
    hasMany && !scenario.hasPruning
      ? random.pick(readers(run))
      : (world.hosts[scenario.first === 'replacements' ? 1 : 0] as Host);
  const others = world.hosts.filter((host) => host !== creator);
  const voters = hasMany && random.chance(0.3) ? [] : [creator, ...others].slice(0, scenario.voters);
  const goal = scenario.hasOlderNode ? WAGGLE.goal : 'Survive';
  const call = () => create(creator.client, { goal, deputies: voters.slice(1).map(({ did }) => did) });
  const id = await call();
  checker.acknowledged.record({ call: isMission ? 'createMission' : 'summon', id, by: creator.did });
  const kind = `${isMission ? 'missions' : 'chains'} ${voters.length > 0 ? 'with' : 'without'} deputies`;
  recorder.count(kind);
  recorder.trace(`${creator.name} started ${id}, one of the ${kind}`);
  const work = { id, isMission, creator, voters, summonAgain: hasKey ? call : undefined };
  run.works.push(work);
  return work;
}

export const startChain = (run: Run, plan: Plan): Promise<Work> =>
  start(
    run,
    false,
    async (client, common) => (await client.summon({ ...common, ...plan })).chain_id,
    plan.key !== undefined,
  );

const startMission = (run: Run): Promise<Work> =>
  start(run, true, async (client, common) => (await client.createMission({ ...common, ...randomMission(run) })).id);

/** It sleeps into the faults, and its last step then waits for approval. */
export async function startParkedChain(run: Run): Promise<Work> {
  const { world, random } = run;
  const steps = [
    { step_id: 'rest', description: 'Rest.', sleep: PARKED_WITHIN_MS + random.between([500, 8_000]) },
    { step_id: 'post', description: 'Post.', depends_on: ['rest'], action: 'publish' },
  ];
  const work = await world.run(startChain(run, { steps }));
  await world.advance(PARKED_WITHIN_MS);
  return work;
}

export function startWorkload(run: Run): Promise<Work[]> {
  const { scenario, world, random, recorder } = run;
  const { chains, hasMission } = scenario;
  if (chains > 1) recorder.count('runs with many chains');
  const plan = (at: number): Plan =>
    scenario.hasDynamicPlans
      ? { ...drawPlan(random, chains > 1), key: `chain ${at}` }
      : randomPlan(random, chains > 1 ? 3 : 6, chains === 1 && scenario.first ? 4 : 2);
  const started = Array.from({ length: chains }, (_, at) => startChain(run, plan(at)));
  return world.run(Promise.all(hasMission ? [...started, startMission(run)] : started));
}
