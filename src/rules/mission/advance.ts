/**
 * What a mission's leader does next. It depends only on the docs and the time, so a leader that crashes at any point
 * comes back to the same answer, and each cycle starts once.
 */

import { valueText } from '../../values/text.js';
import { hasActiveAttempt, newRequest, overrunsAtRest, reportsDueBy } from '../budget/hold.js';
import { type Account, explain, type Overrun } from '../budget/limits.js';
import { isRequestToRetry } from '../chain/gates.js';
import { isIncomplete } from '../chain/incomplete.js';
import { progressOf } from '../chain/progress.js';
import type { ChainHeader } from '../chain/records.js';
import type { ChainState } from '../chain/state.js';
import { isPlanUnderstood } from '../knowledge/findings.js';
import type { Texts } from '../tables.js';
import { bindArguments, paramsOf } from './arguments.js';
import { missionAccount, totalsAfter, withdrawal } from './budget.js';
import { firstDue, isInterval, nextDue } from './cadence.js';
import {
  type Accepted,
  acceptedFindings,
  type Checkpoint,
  learn,
  startingCheckpoint,
  withAdded,
} from './checkpoint.js';
import { cycleHeaderOf } from './policy.js';
import { vetAgentsProposal, withinRequirements } from './proposal.js';
import type { Course, CycleRecord, Ending, MissionChange } from './records.js';
import type { MissionState } from './state.js';
import { windowAt } from './window.js';

const MAX_FAILED_CYCLES = 3;
const CLOCK_CHECK_MS = 1_000;
const CLOCK_CORRECTION_MS = 3_600_000;

/** The caller carries out a move and asks again, until it is told to wait. */
export type Move =
  | { readonly type: 'change'; readonly changes: MissionChange[] }
  /** The changes and the new chain go in one commit. */
  | { readonly type: 'start'; readonly changes: MissionChange[]; readonly cycle: number; readonly header: ChainHeader }
  | { readonly type: 'cancel'; readonly reason: string }
  /** Ask the planner, and record its answer with `afterReflection`. */
  | { readonly type: 'reflect' }
  /** Until a wall time, or until a doc changes. */
  | { readonly type: 'wait'; readonly until?: number };

const change = (...changes: MissionChange[]): Move => ({ type: 'change', changes });
const completed = (reason: string): Ending => ({ status: 'completed', reason });

export function areHoursStale(hours: Course['hours'], now: number): boolean {
  return !hours || now < hours.since || (hours.until !== undefined && now >= hours.until);
}

function refreshWindow(mission: MissionState, now: number): MissionChange {
  const { window, course, header } = mission;
  const { isOpen, changesAt } = window ? windowAt(window, now) : { isOpen: true, changesAt: undefined };
  const due = course.cycle === 0 ? (course.due ?? firstDue(header.cadence, now)) : course.due;
  return mission.steer({ hours: { isOpen, since: window ? now : 0, until: changesAt }, due });
}

function takeProposal(
  mission: MissionState,
  accepted: readonly Accepted[],
  texts: Texts,
): Pick<Course, 'next_plan'> & Pick<CycleRecord, 'note'> {
  const {
    node,
    findings,
    json = '',
  } = accepted.findLast(({ node, findings }) => node.spec.role === 'explorer' && findings.plan) ?? {};
  if (!node || !findings?.plan) return {};
  if (mission.course.is_replanned)
    return { note: `The plan proposed by "${node.id}" was declined: the mission was updated meanwhile.` };
  const own = JSON.parse(texts.text(mission.header.plan));
  const verdict = isPlanUnderstood(json)
    ? withinRequirements(vetAgentsProposal(findings.plan, own, paramsOf(mission.header, texts)), mission)
    : { declined: "it has a field or a value that the leader's release does not know." };
  if ('declined' in verdict) return { note: `The plan proposed by "${node.id}" was declined: ${verdict.declined}` };
  return {
    next_plan: texts.putText(JSON.stringify(verdict.plan)),
    note: `The next cycle follows the plan proposed by "${node.id}".`,
  };
}

/** Why a cycle counts as failed, if it does. A denied retry fails the cycle, even though its chain completes. */
function failureOf(chain: ChainState): string | undefined {
  if (chain.progress.status === 'failed') return chain.progress.reason;
  const abandoned = [...chain.approvals.values()].find(
    (approval) => approval.status === 'denied' && isRequestToRetry(approval),
  );
  return abandoned && `step "${abandoned.step}" was not retried. ${abandoned.details}`;
}

function endingAfter(
  mission: MissionState,
  chain: ChainState,
  accepted: readonly Accepted[],
  failures: number,
): Ending | undefined {
  const { cycle } = mission.course;
  // A cycle that began before the goal was updated, or a hypothesis added, says nothing of the new one.
  const hasUntriedHypothesis = mission.addedHypotheses.later.length > 0;
  const judge =
    mission.header.is_continuous || chain.header.goal !== mission.header.goal || hasUntriedHypothesis
      ? undefined
      : accepted.findLast(({ findings }) => findings.goalMet !== undefined);
  if (judge?.findings.goalMet && chain.progress.status === 'completed' && failures === 0)
    return completed(`the goal is met, as "${judge.node.id}" reported in cycle ${cycle}`);
  if (failures >= MAX_FAILED_CYCLES || (failures === cycle && cycle === mission.header.max_cycles)) {
    return {
      status: 'failed',
      reason: `${failures === 1 ? 'its cycle' : `${failures} cycles in a row`} failed; in the last, ${failureOf(chain)}`,
    };
  }
  return endingAtLimit(mission);
}

function endingAtLimit({ course: { cycle }, header }: MissionState): Ending | undefined {
  if (cycle !== header.max_cycles) return undefined;
  return completed(`it has run ${cycle === 1 ? 'its one cycle' : `all ${cycle} of its cycles`}`);
}

function closeCycle(mission: MissionState, chain: ChainState, texts: Texts, now: number): Move {
  const { cycle, failed_in_a_row, ending } = mission.course;
  const failure = failureOf(chain);
  const { status, reason = failure } = chain.progress;
  const accepted = acceptedFindings(chain, texts);
  const { inCycle, later } = mission.addedHypotheses;
  const ofCycle = learn(startingCheckpoint(mission, texts) as Checkpoint, accepted, chain.id, now);
  const learnt = withAdded(ofCycle, later, texts);
  const { next_plan, note } = takeProposal(mission, accepted, texts);
  const failures = failure === undefined ? (status === 'completed' ? 0 : failed_in_a_row) : failed_in_a_row + 1;
  const progress = progressOf(chain);
  const record = {
    ...(mission.cycles.get(cycle) as CycleRecord),
    status: status as CycleRecord['status'],
    ended_at: now,
    reason,
    note,
    ...(isIncomplete({ status, progress }) && { progress }),
  };
  return change(
    { table: 'cycles', key: String(cycle), value: record },
    { table: 'checkpoints', key: String(cycle), value: texts.putText(JSON.stringify(learnt)) },
    mission.steer({
      ...totalsAfter(mission.course, chain),
      failed_in_a_row: failures,
      is_reflecting: mission.header.is_planned,
      next_plan,
      is_replanned: undefined,
      ...(inCycle.length + later.length > 0 && { updates_learnt: mission.updates.length }),
      ending: ending ?? endingAfter(mission, chain, accepted, failures),
    }),
  );
}

function finish(mission: MissionState, now: number): Move {
  return change(...withdrawal(mission), mission.steer({ ended_at: now, request: undefined, due: undefined }));
}

/**
 * Whether an overrun ends the mission instead of asking for approval. Only an autonomous mission ends: at a limit that
 * its creator set, or when no agent has ever reported the limited measure. It still asks at the default limit of steps,
 * and when only some reports are missing, as after a crash.
 */
function endsAt(mission: MissionState, { tallies }: Account, { what, cause }: Overrun): boolean {
  const { policy, budget } = mission.header;
  if (policy !== 'autonomous') return false;
  if (what === 'steps') return budget?.maxSteps !== undefined;
  return cause !== 'unreported' || tallies[what].reported === 0;
}

function stopAtBudget(mission: MissionState, chain: ChainState | undefined, now: number): Move | undefined {
  const account = missionAccount(mission, chain);
  const overruns = overrunsAtRest(account, chain);
  if (overruns.length === 0) return undefined;
  const lastCycle = mission.cycles.get(mission.course.cycle - (chain ? 1 : 0));
  const until = reportsDueBy(account, chain, overruns, now, lastCycle?.ended_at);
  if (until !== undefined) return { type: 'wait', until };
  if (overruns.some((overrun) => endsAt(mission, account, overrun)))
    return change(mission.steer({ ending: completed(explain(overruns)) }));
  const request = newRequest(mission, overruns, now);
  return change(request, mission.steer({ request: request.key }));
}

/** A cycle that was asked for leaves the cadence as it is. */
function startCycle(mission: MissionState, texts: Texts, now: number): Move {
  const { header, course } = mission;
  const cycle = course.cycle + 1;
  const run = mission.runs.get(cycle);
  const bound = bindArguments(header, run?.args, texts);
  if ('fault' in bound)
    return change(
      mission.steer({ ending: { status: 'failed', reason: `cycle ${cycle} cannot start: ${bound.fault}` } }),
    );
  const args = header.params === undefined ? undefined : texts.putText(valueText('args', bound.values));
  const due = run ? course.due : nextDue(header.cadence, course.due ?? now, now);
  const changes: MissionChange[] = [
    { table: 'cycles', key: String(cycle), value: { status: 'running', started_at: now } },
    mission.steer({
      cycle,
      due: cycle === header.max_cycles ? undefined : due,
      next_plan: undefined,
      ...(mission.addedHypotheses.later.length > 0 && { updates_started: mission.updates.length }),
    }),
  ];
  if (run?.args !== undefined) changes.push({ table: 'runs', key: String(cycle), value: { ...run, args: undefined } });
  return { type: 'start', changes, cycle, header: cycleHeaderOf(header, course.next_plan, args, now) };
}

/** An earlier due time if the clock has been set back, so that the wait is no longer than the cadence allows. */
function soonerDue(
  { header: { cadence }, cycles, course }: MissionState,
  due: number,
  now: number,
): number | undefined {
  const putBackMs = (cycles.get(course.cycle)?.started_at ?? Number.POSITIVE_INFINITY) - now;
  // A small correction must not make a cron line fire twice.
  if (!isInterval(cadence) && putBackMs < CLOCK_CORRECTION_MS) return undefined;
  const latest = nextDue(cadence, now, now);
  return latest !== undefined && latest < due ? latest : undefined;
}

function isOverAt({ window }: MissionState, time: number): boolean {
  const hours = window && windowAt(window, time);
  return hours?.isOpen === false && hours.changesAt === undefined;
}

/** `chain` is the running cycle's, if there is one. `hasPassed` says whether the clock can be believed on a deadline. */
export function advance(
  mission: MissionState,
  chain: ChainState | undefined,
  texts: Texts,
  now: number,
  hasPassed: (isPastAt: (time: number) => boolean) => boolean,
): Move {
  const { hours, ending, request, due } = mission.course;
  if (mission.finished) return { type: 'wait' };
  if (chain?.finished) return closeCycle(mission, chain, texts, now);
  if (ending) return chain ? { type: 'cancel', reason: `the mission ended: ${ending.reason}` } : finish(mission, now);
  // An update may have lowered the limit between two cycles.
  const atLimit = chain ? undefined : endingAtLimit(mission);
  if (atLimit) return change(mission.steer({ ending: atLimit }));
  if (!hours || areHoursStale(hours, now)) return change(refreshWindow(mission, now));

  // Whatever stops a mission lets its running steps finish first, though not those that only wait for approval.
  const isOver = !hours.isOpen && hours.until === undefined;
  // Nothing is granted meanwhile, and the window opens again if the clock comes back.
  if (isOver && !hasPassed((time) => isOverAt(mission, time))) return { type: 'wait', until: now + CLOCK_CHECK_MS };
  if (isOver && !(chain && hasActiveAttempt(chain)))
    return change(mission.steer({ ending: completed('its time window has ended') }));
  const isAskedFor = mission.runs.has(mission.course.cycle + 1);
  if (!chain && due === undefined && !isAskedFor && mission.header.cadence !== 'manual')
    return change(mission.steer({ ending: completed('its cadence has no further cycle') }));
  const stop = request ? undefined : stopAtBudget(mission, chain, now);
  if (stop) return stop;
  if (chain || mission.status !== 'running') return { type: 'wait', until: hours.until };

  if (mission.course.is_reflecting) return { type: 'reflect' };
  if (isAskedFor) return startCycle(mission, texts, now);
  if (due === undefined) return { type: 'wait', until: hours.until };

  const sooner = soonerDue(mission, due, now);
  if (sooner !== undefined) return change(mission.steer({ due: sooner }));
  return now >= due ? startCycle(mission, texts, now) : { type: 'wait', until: Math.min(due, hours.until ?? due) };
}
