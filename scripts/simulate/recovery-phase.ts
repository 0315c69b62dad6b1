/** The second half of a run: with the faults over, all work must finish and every log must reach every node. */
import { SocietyError } from '../../src/errors.js';
import type { Chain } from '../../src/operations/shapes.js';
import { NO_FAULTS } from '../../test/sim/faults.js';
import { addHost } from './agents.js';
import type { Operator, WorkState } from './operator.js';
import type { Run } from './run.js';

const TICK_MS = 400;
const DEADLINE_MS = 180_000;
const TICKS_BETWEEN_REMEDIES = 5;
const TICKS_BEFORE_UPGRADE = 40;
const MAX_HOSTS = 12;

/** An agent cannot review what it wrote, so a plan with many reviews can run out of reviewers until a host is added. */
const lacksReviewer = ({ steps }: Chain): boolean =>
  steps.some(({ kind, waiting }) => kind === 'review' && waiting?.reason === 'no_eligible_agent');

function describe({ why, chain }: WorkState): string {
  const steps = chain?.steps.map(({ step_id, status, waiting }) => `${step_id} is ${status}. ${waiting?.detail ?? ''}`);
  return [why, chain?.chain_id, chain?.status, ...(steps ?? [])].filter(Boolean).join(' | ');
}

function attend({ world, recorder, checker: { logs } }: Run, operator: Operator): Promise<WorkState> {
  const { id, creator } = operator.work;
  return world.run(operator.attend()).catch((error) => {
    if (!(error instanceof SocietyError && error.code === 'not_found')) throw error;
    // A restore may have taken the log from this node, or from all.
    if (logs.losses.wasSetBack(creator, id)) return { hasEnded: !logs.lastAmong(world.hosts, id), why: error.message };
    recorder.violate(`Durable: ${id} is gone from the node that started it`);
    throw error;
  });
}

export async function recoveryPhase(run: Run, operators: readonly Operator[]): Promise<void> {
  const { world, recorder, checker } = run;
  Object.assign(world.faults, NO_FAULTS);
  run.isRecovering = true;
  recorder.trace('the faults have ended');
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
    const behind = checker.logs.lagging(world.hosts);
    if (unfinished.length === 0 && behind.length === 0) return;
    if (world.elapsedMs > deadlineMs) {
      recorder.violate(
        unfinished[0]
          ? `The work never finished: ${describe(unfinished[0])}`
          : `Convergent: ${behind.map(({ name }) => name)} never caught up`,
      );
    }
    // A restored voter needs to hear from voters that can read the log.
    if (tick === TICKS_BEFORE_UPGRADE && operators.some(({ work }) => checker.logs.losses.touches(work.id)))
      await run.older?.upgrade();
    const needsHost = unfinished.some(({ chain }) => chain && lacksReviewer(chain));
    if (isRemedyDue && tick > 0 && needsHost && world.hosts.length < MAX_HOSTS) await addHost(run);
    await world.advance(TICK_MS);
  }
}
