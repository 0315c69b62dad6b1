/** The second half of a run: with the faults over, all work must finish and every log must reach every node. */
import { SocietyError } from '../../src/errors.js';
import type { Chain } from '../../src/operations/shapes.js';
import { NO_FAULTS } from '../../test/sim/faults.js';
import { addHost } from './agents.js';
import type { Operator, WorkState } from './operator.js';
import { pruneOnFollower } from './pruning.js';
import { members, type Run } from './run.js';

const TICK_MS = 400;
const DEADLINE_MS = 180_000;
const TICKS_BETWEEN_REMEDIES = 5;
const TICKS_BEFORE_LAST_RESORT = 40;
const MAX_HOSTS = 12;

/** An agent cannot review what it wrote, so a plan with many reviews can run out of reviewers until a host is added. */
const lacksReviewer = ({ steps }: Chain): boolean =>
  steps.some(({ kind, waiting }) => kind === 'review' && waiting?.reason === 'no_eligible_agent');

function describe({ why, chain }: WorkState): string {
  const steps = chain?.steps.map(({ step_id, status, waiting }) => `${step_id} is ${status}. ${waiting?.detail ?? ''}`);
  return [why, chain?.chain_id, chain?.status, ...(steps ?? [])].filter(Boolean).join(' | ');
}

function attend(run: Run, operator: Operator): Promise<WorkState> {
  const {
    world,
    recorder,
    checker: { logs },
  } = run;
  const { id, creator } = operator.work;
  return world.run(operator.attend()).catch((error) => {
    if (!(error instanceof SocietyError && error.code === 'not_found')) throw error;
    // A restore or a cut may have taken the log from this node, or from all.
    if (logs.losses.wasSetBack(creator, id) || run.removal)
      return { hasEnded: !logs.lastAmong(members(run), id), why: error.message };
    recorder.violate(`Durable: ${id} is gone from the node that started it`);
    throw error;
  });
}

/** A restored voter waits to hear from the others, which one that lacks a feature or is removed never lets it. */
async function standInForVoters(run: Run, operators: readonly Operator[]): Promise<void> {
  const { world, recorder, checker, older, removal } = run;
  const { losses } = checker.logs;
  const works = operators.flatMap(({ work, hasEnded }) => (!hasEnded && losses.touches(work.id) ? work : []));
  if (works.some(({ voters }) => older && voters.includes(older.host))) await older?.upgrade();
  for (const host of members(run)) {
    if (!works.some(({ id, voters }) => removal && voters.includes(removal.outcast) && losses.wasSetBack(host, id)))
      continue;
    losses.wentOnAlone(host);
    recorder.count('recoveries alone');
    await world.run(host.client.recover({ alone: true }));
  }
}

/** Once every member has caught up, a repaired node that still lacks a commit will never get it. */
async function giveUpGaps(run: Run): Promise<void> {
  const { world, recorder, checker } = run;
  for (const host of members(run)) {
    if (![...host.drive.entries.keys()].some((key) => key.includes('/gaps/'))) continue;
    checker.logs.losses.wentOnAlone(host);
    recorder.count('gaps given up');
    await world.run(host.client.recover({ alone: true }));
  }
}

async function abandonLeaderless(
  { world, checker, recorder, removal }: Run,
  operators: readonly Operator[],
): Promise<void> {
  for (const operator of operators.filter(({ hasEnded, work }) => !hasEnded && work.voters.length === 0)) {
    const { id, creator } = operator.work;
    if (checker.logs.headOn(creator, id)?.leader === removal?.outcast.did)
      await world.run(operator.abandon()).catch(recorder.unlessRefused);
  }
}

export async function recoveryPhase(run: Run, operators: readonly Operator[]): Promise<void> {
  const { world, recorder, checker } = run;
  Object.assign(world.faults, NO_FAULTS);
  run.isRecovering = true;
  recorder.trace('the faults have ended');
  await run.removal?.repeatIfForgotten();
  const deadlineMs = world.elapsedMs + DEADLINE_MS;
  for (let tick = 0; !recorder.violation; tick++) {
    const isRemedyDue = tick % TICKS_BETWEEN_REMEDIES === 0;
    const unfinished: WorkState[] = [];
    for (const operator of operators.filter(
      ({ hasEnded, work }) => !hasEnded || checker.logs.losses.touches(work.id),
    )) {
      const state = await attend(run, operator);
      if (!state.hasEnded) unfinished.push(state);
      if (!state.hasEnded && state.isHeld && isRemedyDue) operator.liftHolds();
    }
    const behind = checker.logs.lagging(members(run));
    if (unfinished.length === 0 && behind.length === 0) return;
    if (world.elapsedMs > deadlineMs) {
      run.removal?.checkCuts();
      recorder.violate(
        unfinished[0]
          ? `The work never finished: ${describe(unfinished[0])}`
          : `Convergent: ${behind.map(({ name }) => name)} never caught up`,
      );
    }
    if (tick === TICKS_BEFORE_LAST_RESORT) await standInForVoters(run, operators);
    if (tick >= TICKS_BEFORE_LAST_RESORT && isRemedyDue && behind.length === 0) await giveUpGaps(run);
    if (run.removal && isRemedyDue && behind.length === 0) await abandonLeaderless(run, operators);
    if (run.scenario.hasPruning && run.scenario.hasMission && unfinished.length > 0 && isRemedyDue)
      pruneOnFollower(run, operators);
    const needsHost = unfinished.some(({ chain }) => chain && lacksReviewer(chain));
    if (isRemedyDue && tick > 0 && needsHost && world.hosts.length < MAX_HOSTS) await addHost(run);
    await world.advance(TICK_MS);
  }
}
