/** Reads and checks what a planner answers. Each fault is thrown in words that tell the planner what to mend. */
import { z } from 'zod';
import type { PlanRequest, ReflectionRequest } from '../../node/planner.js';
import { parseInput } from '../../operations/parse.js';
import { checkPlan } from '../../rules/chain/check-plan.js';
import { type PlanStep, planStepsSchema } from '../../rules/chain/plan.js';
import { vetProposal } from '../../rules/mission/proposal.js';
import type { Reflection } from '../../rules/mission/reflection.js';
import { lastFencedBlock } from '../fences.js';
import { objectsIn, parsedOrNothing } from '../json-in-prose.js';
import { staffingFaults } from './staffing.js';

export const MAX_PLANNED_STEPS = 200;
const FAULTS_SHOWN = 10;

const planSchema = z.object({
  steps: planStepsSchema.max(MAX_PLANNED_STEPS, `a plan is limited to ${MAX_PLANNED_STEPS} steps`),
});
const judgementSchema = z.object({ goalMet: z.boolean(), reason: z.string().trim().min(1, 'must not be empty') });

/** True of a plan that is malformed or breaks off, too. */
export function holdsPlan(answer: string): boolean {
  return /"steps"\s*:\s*\[|^\s*\[\s*\{\s*"step_id"/m.test(answer);
}

/** Models fill in the optional fields with null. */
function withoutNulls(json: string): Record<string, unknown> {
  return JSON.parse(json, (_name, value: unknown) => value ?? undefined);
}

/** The last object that has `field`, since any before it are drafts. */
function objectWith(field: string, answer: string): Record<string, unknown> {
  const lastIn = (text: string) => objectsIn(text).findLast((found) => found.text.includes(`"${field}"`));
  const block = lastFencedBlock(answer)?.body;
  const found = (block === undefined ? undefined : lastIn(block)) ?? lastIn(answer);
  if (!found) throw new Error(`The answer holds no JSON object with "${field}".`);
  if (!found.fields) throw new Error('The JSON is malformed, or breaks off before its end.');
  return withoutNulls(found.text);
}

const wordsOf = (text: string): string => `${text.toLowerCase().replace(/[^\p{L}\p{N}]+/gu, ' ')} `;

/** A gate knows its action by the exact name. No check can tell what a step does, but one that says so is caught. */
function* actionFaults(steps: readonly PlanStep[], actions: readonly string[]): Generator<string> {
  for (const { step_id, kind, description, action } of steps) {
    if (action === undefined ? kind === 'review' : actions.includes(action)) continue;
    const meant = actions.find((one) =>
      [action ?? '', step_id, description].some((text) => wordsOf(text).startsWith(wordsOf(one))),
    );
    if (meant)
      yield `step "${step_id}": set its "action" to exactly "${meant}", or reword it if it does no such thing.`;
  }
}

function checkedSteps(fields: unknown, request: PlanRequest): PlanStep[] {
  const steps = checkPlan(parseInput(planSchema, fields).steps);
  const faults = [
    ...steps.flatMap(({ step_id, requirements }) =>
      requirements?.min_reputation === undefined ? [] : `step "${step_id}": leave out min_reputation.`,
    ),
    ...staffingFaults(steps, request),
    ...actionFaults(steps, request.actions),
  ];
  if (faults.length > 0) throw new Error(faults.slice(0, FAULTS_SHOWN).join('\n'));
  return steps;
}

export function readPlan(answer: string, request: PlanRequest): { steps: PlanStep[] } {
  const whole = lastFencedBlock(answer)?.body ?? answer;
  const isList = Array.isArray(parsedOrNothing(whole));
  return { steps: checkedSteps(isList ? withoutNulls(`{"steps": ${whole}}`) : objectWith('steps', answer), request) };
}

export function readReflection(answer: string, request: ReflectionRequest): Reflection {
  const fields = objectWith('goalMet', answer);
  const judgement = parseInput(judgementSchema, fields);
  const hasSteps = Array.isArray(fields.steps) ? fields.steps.length > 0 : fields.steps !== undefined;
  if (judgement.goalMet || !hasSteps) return judgement;
  const steps = checkedSteps(fields, request);
  const vetted = vetProposal(steps, request.firstPlan);
  if ('declined' in vetted) throw new Error(`The plan cannot replace the first plan: ${vetted.declined}`);
  return { ...judgement, steps };
}
