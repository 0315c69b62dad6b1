/** Changes to a mission's terms. An approver may make any. A leader who is none may set the cadence, and tighten limits. */
import { messageOf } from '../../errors.js';
import { type Did, shortDid } from '../../identity/did.js';
import { decodeJson, encode, safeParse } from '../../protocol/codec.js';
import type { IntentOf } from '../../protocol/intents.js';
import type { UpdateProof } from '../../protocol/update-proof.js';
import { chainStepsSchema } from '../chain/chain-step.js';
import { checkPlan } from '../chain/check-plan.js';
import type { Proposal } from '../chain/decide.js';
import { NO_APPROVER } from '../chain/gates.js';
import { MAX_HYPOTHESES, statesAnew, updateHypotheses } from '../knowledge/hypotheses.js';
import { Refused } from '../refusal.js';
import type { Texts } from '../tables.js';
import { argsIn, bindArguments, faultInArguments, paramsOf } from './arguments.js';
import { gatesCover } from './authority.js';
import { budgetOf, withdrawal } from './budget.js';
import { firstDue, isInterval, nextDue } from './cadence.js';
import { addedHypothesesSchema, latestCheckpoint } from './checkpoint.js';
import {
  type Changes,
  type Course,
  changesSchema,
  type MissionChange,
  type MissionHeader,
  POLICIES,
  withChanges,
} from './records.js';
import type { MissionState } from './state.js';

const NO_LIMIT = Number.POSITIVE_INFINITY;

const changesPlan = ({ plan, params }: Changes): boolean => plan !== undefined || params !== undefined;

/** Completes the sentence "Only an approver may …", if that is true of the changes. */
function whatNeedsApprover({ header, charter }: MissionState, changes: Changes): string | undefined {
  const { cadence, budget, max_cycles, policy, gates, team, approvers, goal, hypotheses, ...ofPlan } = changes;
  const next = withChanges(header, changes);
  const [limits, before] = [budgetOf(next), budgetOf(header)];
  if (approvers) return 'change its approvers';
  if (hypotheses !== undefined) return 'add a hypothesis';
  if (gates && !gatesCover(gates, charter.gates)) return 'take away a gate';
  if (POLICIES.indexOf(next.policy) > POLICIES.indexOf(header.policy)) return 'loosen its policy';
  if ((['steps', 'cost', 'tokens'] as const).some((what) => (limits[what] ?? NO_LIMIT) > (before[what] ?? NO_LIMIT)))
    return 'raise its budget';
  if ((next.max_cycles ?? NO_LIMIT) > (header.max_cycles ?? NO_LIMIT)) return 'give it more cycles';
  if (header.team && !next.team?.every((did) => header.team?.includes(did))) return 'add to its team';
  // A plan says which steps are actions, so a new one could pass a gate by.
  return goal !== undefined || Object.values(ofPlan).some((one) => one !== undefined)
    ? 'change its goal or plan'
    : undefined;
}

function requireSoundPlan(next: MissionHeader, changes: Changes, texts: Texts): void {
  const [params, args] = [paramsOf(next, texts), argsIn(next.args, texts)];
  const steps = changesPlan(changes) ? decodeJson(chainStepsSchema, texts.text(next.plan)) : [];
  if (!steps || !args || (next.params !== undefined && !params))
    throw new Refused('invalid_plan', 'The leader cannot read this plan. It may run an older release.');
  try {
    checkPlan(steps, params);
  } catch (error) {
    throw new Refused('invalid_plan', messageOf(error));
  }
  const fault = faultInArguments(params, args, next.cadence);
  if (fault) throw new Refused('invalid_input', fault);
}

/** A run that was accepted is never dropped. */
function requireRoomForRuns({ course, waitingRuns }: MissionState, next: MissionHeader, texts: Texts): void {
  const promised = course.cycle + waitingRuns.length;
  if ((next.max_cycles ?? NO_LIMIT) < promised)
    throw new Refused('invalid_input', `maxCycles: cycle ${promised} has started or been asked for already.`);
  for (const { key, args } of waitingRuns) {
    const bound = bindArguments(next, args, texts);
    if ('fault' in bound)
      throw new Refused('invalid_state', `The run "${key}" is waiting, and would no longer fit: ${bound.fault}`);
  }
}

function requireRoomForHypotheses(mission: MissionState, json: string, texts: Texts): void {
  const added = decodeJson(addedHypothesesSchema, json);
  if (!added)
    throw new Refused('invalid_input', 'The leader cannot read these hypotheses. It may run an older release.');
  const all = updateHypotheses(latestCheckpoint(mission, texts)?.hypotheses ?? [], added);
  if (added.some(({ statement }) => statement && statesAnew(all, { statement })))
    throw new Refused('invalid_state', `hypotheses: a mission holds at most ${MAX_HYPOTHESES} that are open.`);
}

/** A new interval counts from the start of the latest cycle. */
function dueUnder({ cadence, max_cycles }: MissionHeader, mission: MissionState, isNewCadence: boolean, now: number) {
  const { cycle, due } = mission.course;
  if (cycle === max_cycles) return undefined;
  if (due !== undefined && !isNewCadence) return due;
  const startedAt = mission.cycles.get(cycle)?.started_at;
  if (startedAt === undefined || !isInterval(cadence)) return firstDue(cadence, now);
  return nextDue(cadence, startedAt, startedAt);
}

export function update(
  mission: MissionState,
  { id, by, intent }: Proposal<IntentOf<'update'>>,
  { approvers, proof, now, texts }: { approvers: readonly Did[]; proof: UpdateProof; now: number; texts: Texts },
): MissionChange[] {
  const changes = safeParse(changesSchema, intent.changes).data;
  if (!changes)
    throw new Refused('invalid_input', 'The leader cannot read these changes. It may run an older release.');
  const reserved = approvers.includes(by) ? undefined : whatNeedsApprover(mission, changes);
  if (reserved) {
    const ask = approvers.length > 0 ? `Ask ${approvers.map(shortDid).join(' or ')}.` : NO_APPROVER;
    throw new Refused('not_authorized', `Only an approver of ${mission.id} may ${reserved}. ${ask}`);
  }
  const next = withChanges(mission.header, changes);
  requireSoundPlan(next, changes, texts);
  requireRoomForRuns(mission, next, texts);
  if (changes.hypotheses !== undefined) requireRoomForHypotheses(mission, texts.text(changes.hypotheses), texts);

  const record = { act: id, by, changes, proof: Buffer.from(encode(proof)).toString('base64') };
  const written: MissionChange[] = [{ table: 'updates', key: String(mission.updates.length + 1), value: record }];
  const course: Partial<Course> = { due: dueUnder(next, mission, changes.cadence !== undefined, now) };
  if (changesPlan(changes) || changes.goal !== undefined) {
    const is_replanned = mission.runningChain === undefined ? undefined : true;
    Object.assign(course, { next_plan: undefined, is_reflecting: undefined, is_replanned });
  }
  // It asks again at once if the new budget is spent too.
  if (changes.budget !== undefined || changes.max_cycles !== undefined) {
    written.push(...withdrawal(mission));
    course.request = undefined;
  }
  return [...written, mission.steer(course)];
}
