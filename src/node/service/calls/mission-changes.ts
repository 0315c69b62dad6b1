/** Turns what a caller gives `updateMission` into the changes that it signs. */
import { isDeepStrictEqual } from 'node:util';
import { SocietyError } from '../../../errors.js';
import { kindTermsOf } from '../../../mission-kinds/index.js';
import type { InputOf } from '../../../operations/table.js';
import type { Gates } from '../../../protocol/commit.js';
import { isSameAction } from '../../../rules/chain/action-names.js';
import type { PlanStep } from '../../../rules/chain/plan.js';
import { statesAnew } from '../../../rules/knowledge/hypotheses.js';
import { argsIn, paramsOf } from '../../../rules/mission/arguments.js';
import { latestCheckpoint } from '../../../rules/mission/checkpoint.js';
import { gatesOf } from '../../../rules/mission/policy.js';
import type { Changes } from '../../../rules/mission/records.js';
import type { MissionState } from '../../../rules/mission/state.js';
import type { Texts } from '../../../rules/tables.js';
import type { Params } from '../../../values/params.js';
import { valueText } from '../../../values/text.js';
import type { Service } from '../service.js';
import { planFrom, storedPlan } from './plans.js';

type Given = Omit<InputOf<'updateMission'>, 'id'>;

/** The new plan, or the mission's own, checked against the parameters that it will have. */
function planFor(node: Service, { header }: MissionState, given: Given, params: Params | undefined, texts: Texts) {
  const isNew = given.steps !== undefined || given.template !== undefined;
  const { steps, template } = isNew
    ? given
    : { steps: JSON.parse(texts.text(header.plan)) as PlanStep[], template: undefined };
  const spec = { steps, template, params, allowSelfReview: header.allow_self_review, ...kindTermsOf(header) };
  const ofKind = isNew ? node.missionKind?.prepare(spec) : undefined;
  if (ofKind && !kindTermsOf(header))
    throw new SocietyError('invalid_input', `template: ${template} is for another kind of mission. Create a new one.`);
  const plan = ofKind ? storedPlan(ofKind) : planFrom(node, spec, '');
  const is_continuous = ofKind?.header.is_continuous ?? null;
  const changes = { plan: texts.putText(plan.text), template: plan.template ?? null, is_continuous };
  return { steps: plan.steps, changes: isNew ? changes : {} };
}

function gatesFor({ header, actionGates }: MissionState, given: Given, steps: readonly PlanStep[]): Gates {
  const { policy = header.policy, approvalGates } = given;
  const earlier = Array.isArray(actionGates?.gates) ? actionGates.gates : undefined;
  if (policy === 'advisory' && approvalGates?.some((gate) => !earlier?.some((one) => isSameAction(one, gate))))
    throw new SocietyError(
      'invalid_input',
      'approvalGates: an advisory mission asks about every step, and takes no new list. Give it with another policy.',
    );
  if (approvalGates !== undefined) return gatesOf(policy, approvalGates ?? undefined, steps);
  // The list that an advisory mission was created with is not stored, so its gates would be lost without a word.
  if (header.policy === 'advisory' && policy === 'autonomous' && !actionGates)
    throw new SocietyError(
      'invalid_input',
      'approvalGates: say which actions stay gated under this policy, or give [].',
    );
  // An autonomous mission's empty list is its policy's default, and goes with that policy.
  const listed = earlier?.length === 0 && policy !== actionGates?.policy ? undefined : earlier;
  const gates = gatesOf(policy, listed, steps);
  // The running cycle may spell an action as the plan before did.
  return listed && Array.isArray(gates) ? [...new Set([...listed, ...gates])] : gates;
}

function budgetFor({ header }: MissionState, { budget }: Given): Changes['budget'] {
  if (!budget) return budget;
  const given = Object.entries(budget).filter(([, limit]) => limit !== undefined);
  const limits = Object.entries({ ...header.budget, ...Object.fromEntries(given) }).filter(([, limit]) => limit);
  return limits.length > 0 ? Object.fromEntries(limits) : null;
}

function hypothesesFor(mission: MissionState, { hypotheses = [] }: Given, texts: Texts): Changes['hypotheses'] {
  const known = latestCheckpoint(mission, texts)?.hypotheses ?? [];
  const added = hypotheses.filter((report) => statesAnew(known, report));
  const unstated = added.find(({ statement }) => !statement);
  if (unstated)
    throw new SocietyError('invalid_input', `hypotheses: the mission has no "${unstated.id}". Give its statement.`);
  return added.length > 0 ? texts.putText(JSON.stringify(added)) : undefined;
}

/** Without the fields that are undefined, which a record loses on its way to the disk. */
const asStored = (value: unknown): unknown => JSON.parse(JSON.stringify(value ?? null));

export const differs = (one: unknown, other: unknown): boolean => !isDeepStrictEqual(asStored(one), asStored(other));

/** Only what differs from the mission's present terms, so that a file that changes little needs no more rights than that. */
export function changesFor(
  node: Service,
  mission: MissionState,
  given: Given,
  texts: Texts,
): { changes: Changes; steps: PlanStep[] } {
  const { header, charter } = mission;
  const { goal, cadence, policy, team, approvers, maxCycles } = given;
  const params = given.params === undefined ? paramsOf(header, texts) : (given.params ?? undefined);
  const kept = Object.entries(argsIn(header.args, texts) ?? {}).filter(([name]) => Object.hasOwn(params ?? {}, name));
  const args = given.args === null ? {} : { ...Object.fromEntries(kept), ...given.args };
  const plan = planFor(node, mission, given, params, texts);
  const wanted: Changes = {
    ...{ goal, cadence, policy, team, approvers, max_cycles: maxCycles, ...plan.changes },
    params: params ? texts.putText(valueText('params', params)) : null,
    args: Object.keys(args).length > 0 ? texts.putText(valueText('args', args)) : null,
    budget: budgetFor(mission, given),
    gates: gatesFor(mission, given, plan.steps),
    hypotheses: hypothesesFor(mission, given, texts),
  };
  const present: Record<string, unknown> = { ...header, ...charter };
  const differing = Object.entries(wanted).filter(
    ([field, value]) => value !== undefined && differs(value, present[field]),
  );
  return { changes: Object.fromEntries(differing), steps: plan.steps };
}
