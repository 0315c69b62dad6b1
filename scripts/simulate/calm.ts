/** The second half of a run: with the faults over, all work must finish and every node must agree. */
import { isDeepStrictEqual } from 'node:util';
import { SocietyError } from '../../src/errors.js';
import type { Chain } from '../../src/operations/shapes.js';
import { NO_FAULTS } from '../../test/sim/faults.js';
import type { Host } from '../../test/sim/world.js';
import { hire } from './agents.js';
import type { Operator, Sight } from './operator.js';
import type { Stage, Undertaking } from './stage.js';

const TICK_MS = 400;
const PATIENCE_MS = 180_000;
const TICKS_BETWEEN_REMEDIES = 5;
const LAST_COMMIT_MS = 10_000;
const MAX_HOSTS = 12;

/** An agent cannot review what it wrote, so a tangled plan can run out of reviewers. Newcomers settle that. */
const lacksReviewer = ({ steps }: Chain): boolean =>
  steps.some(({ kind, waiting }) => kind === 'review' && waiting?.reason === 'no_eligible_agent');

/** Why a step waits depends on who is looking. */
const recorded = (chain: Chain): Chain => ({ ...chain, steps: chain.steps.map(({ waiting, ...step }) => step) });

function describe({ why, chain }: Sight): string {
  const steps = chain?.steps.map(({ step_id, status, waiting }) => `${step_id} is ${status}. ${waiting?.detail ?? ''}`);
  return [why, chain?.status, ...(steps ?? [])].filter(Boolean).join(' | ');
}

export async function finish(stage: Stage, { id }: Undertaking, operator: Operator): Promise<void> {
  const { world, findings, checker } = stage;
  Object.assign(world.faults, NO_FAULTS);
  stage.isCalm = true;
  findings.tell('calm');
  const deadlineMs = world.elapsedMs + PATIENCE_MS;
  for (let tick = 0; !findings.violation; tick++) {
    const sight = await world.run(operator.attend()).catch((error) => {
      if (error instanceof SocietyError && error.code === 'not_found')
        findings.violate(`Durable: ${id} is gone from the node that started it`);
      throw error;
    });
    const behind = world.hosts.filter((host) => !checker.published.isCaughtUp(host, id));
    if (sight.isOver && behind.length === 0) return;
    if (world.elapsedMs > deadlineMs) {
      findings.violate(
        sight.isOver
          ? `Convergent: ${behind.map(({ name }) => name)} never caught up`
          : `The work never finished: ${describe(sight)}`,
      );
    }
    if (tick % TICKS_BETWEEN_REMEDIES === 0 && !sight.isOver) {
      if (sight.isHeldBack) operator.relent();
      if (tick > 0 && sight.chain && lacksReviewer(sight.chain) && world.hosts.length < MAX_HOSTS) await hire(stage);
    }
    await world.advance(TICK_MS);
  }
}

async function viewOf({ client }: Host, { id, isMission }: Undertaking) {
  const mission = isMission ? await client.getMission(id) : undefined;
  const ids = mission?.cycles.map(({ chain_id }) => chain_id) ?? [id];
  return {
    mission,
    checkpoints: mission && (await client.listCheckpoints(id)),
    chains: await Promise.all(ids.map(async (chain_id) => recorded(await client.getChain(chain_id)))),
    problems: (await client.getStatus()).problems,
  };
}

export async function judge({ world, random, findings, checker }: Stage, undertaking: Undertaking): Promise<void> {
  const look = () => Promise.all(world.hosts.map((host) => viewOf(host, undertaking)));
  const agree = (all: unknown[]): boolean => all.every((view) => isDeepStrictEqual(view, all[0]));
  let views = await look();
  // A node shows a commit just before its drive says so, so the last one may still be on its way to the others.
  for (let waitedMs = 0; !agree(views) && waitedMs < LAST_COMMIT_MS; waitedMs += TICK_MS) {
    await world.advance(TICK_MS);
    views = await look();
  }
  if (!agree(views)) {
    for (const [at, view] of views.entries()) findings.tell(`agent${at} shows ${JSON.stringify(view)}`);
    findings.violate('Convergent: the nodes show different states');
  }
  for (const { problems, chains } of views) {
    for (const problem of problems) findings.violate(`A node has a problem: ${problem}`);
    checker.checkStillCompleted(chains);
  }
  const { client } = random.pick(world.hosts);
  await checker.checkHistory(client, undertaking.id, random.chance(0.2));
  await checker.checkDurable(client);
}
