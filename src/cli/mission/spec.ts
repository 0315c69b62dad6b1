/** What `mission create` sends: a file's fields, overridden by flags. */
import type { z } from 'zod';
import { SocietyError } from '../../errors.js';
import { type Fields, isFields } from '../../input/data.js';
import { missionFields } from '../../input/mission.js';
import { parsePlan, planFields, refuseEmptyLimits } from '../../input/plan.js';
import { readFileWithSteps } from '../../input/plan-file.js';
import { cadenceOf, windowOf } from '../../input/schedule.js';
import { faultIn, parseInput } from '../../operations/parse.js';
import { OPERATIONS } from '../../operations/table.js';
import { argsFrom, withArgs } from '../plan/params.js';
import { sourceOf } from '../plan/source.js';
import type { MissionFlags, WindowFlags } from './flags.js';

const specSchema = OPERATIONS.createMission.input;
export type MissionSpec = z.output<typeof specSchema>;

export const given = (fields: Fields): Fields =>
  Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== undefined));
const isEmpty = (fields: Fields): boolean => Object.keys(fields).length === 0;

/** Each field is checked alone. */
export function specOf(written: unknown): MissionSpec {
  if (!isFields(written))
    throw new SocietyError('invalid_input', 'a mission has a "goal" and its other fields at the top level.');
  refuseEmptyLimits(written.budget);
  return parseInput(specSchema, missionFields(written));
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

export function readSteps(
  path: string,
  goal: string,
): Promise<Pick<MissionSpec, 'steps' | 'template' | 'params' | 'args' | 'workspace'>> {
  return readFileWithSteps(path, 'invalid_plan', (plan) => {
    const { steps, params, args, budget, workspace } = planFields(plan);
    if (budget !== undefined)
      throw faultIn(plan, ['budget'], 'it is for one chain. Give the mission its own, as with --max-cost');
    if (steps === undefined) throw new SocietyError('invalid_plan', 'it holds no list of "steps".');
    const read = parsePlan({ steps, params, args, workspace }, goal);
    return { steps: read.steps, params: read.params, args: read.args, workspace: read.workspace };
  });
}

/** Validates everything but `--from`, which may name a mission, so that a fault is found without a daemon. */
export async function missionSpec(goal: string | undefined, flags: MissionFlags): Promise<MissionSpec> {
  const source = sourceOf(goal, flags.file);
  const base = 'file' in source ? await readFileWithSteps(source.file, 'invalid_input', specOf) : specOf(source);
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
  const plan = flags.steps === undefined ? undefined : await readSteps(flags.steps, base.goal);
  const spec = specOf({
    ...base,
    ...given({ name, room, policy, team, deputies, allowSelfReview, maxCycles, window }),
    ...given({ approvalGates: flags.gates ? flags.gate : [], approvers: flags.approver, hypotheses: flags.hypothesis }),
    ...(plan || template !== undefined ? { steps: plan?.steps, template } : {}),
    ...(plan && { params: plan.params, args: plan.params && { ...plan.args, ...base.args } }),
    ...given({
      workspace: flags.workspace === undefined ? (base.workspace ?? plan?.workspace) : { repo: flags.workspace },
    }),
    cadence: isCron ? { ...timed, ...given({ timeZone }) } : timed,
    budget: isEmpty(budget) ? undefined : budget,
    researchPolicy: researchPolicyWith(base.researchPolicy, flags),
  });
  if (spec.cadence !== 'manual') return withArgs(spec, flags.param);
  // Its runs may give the rest.
  return flags.param ? { ...spec, args: { ...spec.args, ...(await argsFrom(spec.params, flags.param)) } } : spec;
}
