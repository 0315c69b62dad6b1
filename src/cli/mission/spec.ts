/** What `mission create` sends: a file's fields, overridden by flags. */
import type { z } from 'zod';
import { SocietyError } from '../../errors.js';
import { type Fields, isFields, Truncated } from '../../input/data.js';
import { missionFields } from '../../input/mission.js';
import { planFields, planOf } from '../../input/plan.js';
import { cadenceOf, windowOf } from '../../input/schedule.js';
import { parseInput } from '../../operations/parse.js';
import { OPERATIONS } from '../../operations/table.js';
import { checkPlan } from '../../rules/chain/check-plan.js';
import { readDataFile } from '../plan/data-file.js';
import { sourceOf } from '../plan/source.js';
import type { MissionFlags, WindowFlags } from './flags.js';

const specSchema = OPERATIONS.createMission.input;
export type MissionSpec = z.output<typeof specSchema>;

const given = (fields: Fields): Fields =>
  Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== undefined));
const isEmpty = (fields: Fields): boolean => Object.keys(fields).length === 0;

/** An empty limit is most likely an unset variable, and leaving it out would mean no limit. */
function refuseEmptyLimits(budget: unknown): void {
  for (const [name, limit] of Object.entries(isFields(budget) ? budget : {})) {
    if ((limit instanceof Truncated ? limit.text : limit) !== undefined) continue;
    throw new SocietyError('invalid_input', `budget.${name}: has no value. Give a number, or remove it for no limit.`);
  }
}

function specOf(written: unknown): MissionSpec {
  if (!isFields(written))
    throw new SocietyError('invalid_input', 'a mission has a "goal" and its other fields at the top level.');
  refuseEmptyLimits(written.budget);
  const spec = parseInput(specSchema, missionFields(written));
  if (spec.steps) checkPlan(spec.steps);
  return spec;
}

/** `window` with the parts that flags give changed, or undefined if there is neither. */
export function windowWith(window: MissionSpec['window'], flags: WindowFlags): unknown {
  const { days, hours, timeZone, startAt, endAt } = flags;
  if (!window && isEmpty(given({ days, hours, startAt, endAt }))) return undefined;
  const { recurrence, ...bounds } = window ?? {};
  const before = recurrence && { days: recurrence.daysOfWeek, hours: `${recurrence.startTime}-${recurrence.endTime}` };
  return windowOf({ ...bounds, ...before, ...given({ days, hours, timeZone, startAt, endAt }) });
}

function researchPolicyWith(policy: MissionSpec['researchPolicy'], flags: MissionFlags): Fields | undefined {
  const { source: sources, query: queries, since, dualReview, extractCitations, scanContradictions } = flags;
  const changes = given({ sources, queries, since, dualReview, extractCitations, scanContradictions });
  return policy || flags.research || !isEmpty(changes) ? { ...policy, ...changes } : undefined;
}

function readSteps(path: string, goal: string): Promise<unknown> {
  return readDataFile(path, 'invalid_plan', (plan) => {
    const { steps } = planFields(plan);
    if (steps === undefined) throw new SocietyError('invalid_plan', 'it holds no list of "steps".');
    return planOf({ steps }, goal).steps;
  });
}

/** Validates everything but `--from`, which may name a mission, so that a fault is found without a daemon. */
export async function missionSpec(goal: string | undefined, flags: MissionFlags): Promise<MissionSpec> {
  const source = sourceOf(goal, flags.file);
  const base = 'file' in source ? await readDataFile(source.file, 'invalid_input', specOf) : specOf(source);
  const {
    name,
    room,
    policy,
    team,
    deputy: deputies,
    template,
    allowSelfReview,
    maxCycles,
    maxSteps,
    maxCost,
    maxTokens,
    cron,
    timeZone,
  } = flags;

  const window = windowWith(base.window, flags);
  const timed = cadenceOf(cron === undefined ? (flags.cadence ?? base.cadence) : { cron });
  const isCron = isFields(timed) && timed.cron !== undefined;
  if (timeZone !== undefined && !isCron && !window) {
    throw new SocietyError('invalid_input', '--time-zone applies to --cron or to a window, and there is neither.');
  }
  const budget = { ...base.budget, ...given({ maxSteps, maxCost, maxTokens }) };
  const steps = flags.steps === undefined ? undefined : await readSteps(flags.steps, base.goal);
  return specOf({
    ...base,
    ...given({ name, room, policy, team, deputies, allowSelfReview, maxCycles, window }),
    ...given({ approvalGates: flags.gates ? flags.gate : [], approvers: flags.approver, hypotheses: flags.hypothesis }),
    ...(steps || template !== undefined ? { steps, template } : {}),
    cadence: isCron ? { ...timed, ...given({ timeZone }) } : timed,
    budget: isEmpty(budget) ? undefined : budget,
    researchPolicy: researchPolicyWith(base.researchPolicy, flags),
  });
}
