/** Reads and checks what a planner answers. Each fault is thrown in words that tell the planner what to mend. */
import { z } from 'zod';
import type { PlanRequest, ReflectionRequest } from '../../node/ports/planner.js';
import { parseInput } from '../../operations/parse.js';
import { checkPlan } from '../../rules/chain/check-plan.js';
import { type PlanStep, planStepsSchema } from '../../rules/chain/plan.js';
import { allSteps } from '../../rules/flow/forms.js';
import { vetProposal } from '../../rules/mission/proposal.js';
import type { Reflection } from '../../rules/mission/reflection.js';
import { doubtAbout, HOW_TO_END } from '../answers/doubt.js';
import { failureOf, isOwnFailure } from '../answers/failure.js';
import { fieldsOf } from '../answers/fields.js';
import { Answer, type Found, plain } from '../answers/objects.js';
import { withoutTerminalCodes } from '../answers/terminal.js';
import { MAX_PLANNED_STEPS, offerFaults, withoutNulls } from './offered-steps.js';
import { staffingFaults } from './staffing.js';

const FAULTS_SHOWN = 10;

const planSchema = z.object({
  steps: planStepsSchema.max(MAX_PLANNED_STEPS, `a plan is limited to ${MAX_PLANNED_STEPS} steps`),
});
const judgementSchema = z.object({ goalMet: z.boolean(), reason: z.string().trim().min(1, 'must not be empty') });

const NAMES = ['steps', 'goalMet', 'reason'];
const LIST_OF_STEPS = /^[ \t]*\[\s{0,200}\{\s{0,200}["']?(?:step_id|description|kind|depends_on)\b/m;
const OPENS_GROUP = /["']steps["']\s*:\s*$/;
const GOAL_NOT_MET = /goal_?met\W{1,8}false/i;

/** Also true of a plan that is malformed or cut short. */
export function holdsPlan(printed: string): boolean {
  const text = withoutTerminalCodes(printed);
  return /(?:["']steps["']|\{\s{0,200}steps)\s*:\s*\[/i.test(text) || LIST_OF_STEPS.test(text);
}

const has = ({ members }: Found, name: string): boolean => members.some(({ key }) => plain(key) === plain(name));

const RANKS = { marked: 2, block: 1, code: 0, prose: 0 };

/**
 * Finds the object that has `name` and is most clearly the answer. In a tie the last wins, since the others are drafts.
 */
function objectWith(name: string, answer: Answer): Found | undefined {
  let best: Found | undefined;
  let failure: Found | undefined;
  for (const found of answer.objects()) {
    if (isOwnFailure(answer, found)) failure = found;
    else if (!found.isClosed && answer.isLast(found) && answer.startsLine(found)) best = found;
    // A group in a bare list of steps has "steps" too, and is not the plan.
    else if (has(found, name) && !has(found, 'step_id')) {
      const rank = answer.isLast(found) ? Math.max(RANKS.block, RANKS[found.place]) : RANKS[found.place];
      if (!best || rank >= RANKS[best.place]) best = found;
      if (found.place === 'marked') failure = undefined;
    }
  }
  if (failure) throw new Error(`The planner reported a failure: ${failureOf(answer, failure).memo}`);
  answer.checkBlocks();
  return best;
}

export class NoObject extends Error {}

function required(name: string, found: Found | undefined): Found {
  if (!found) throw new NoObject(`The answer holds no JSON object with "${name}".`);
  return found;
}

/** Wraps a bare list of steps in the plan object that was expected. */
function listIn({ text }: Answer): Found | undefined {
  let start: number | undefined;
  for (const { index } of text.matchAll(new RegExp(LIST_OF_STEPS, 'gm')))
    if (!OPENS_GROUP.test(text.slice(Math.max(0, index - 40), index))) start = index;
  if (start === undefined) return undefined;
  const list = text.slice(start, text.lastIndexOf(']') + 1);
  const isWhole = !text.slice(start + list.length).includes('{');
  return new Answer(`{"steps": ${list}${isWhole ? '}' : ''}`).objects().next().value;
}

const wordsOf = (text: string): string => `${text.toLowerCase().replace(/[^\p{L}\p{N}]+/gu, ' ')} `;

/**
 * A gate matches its action by exact name. What a step will do cannot be checked, but one that names the action is
 * caught.
 */
function* actionFaults(steps: readonly PlanStep[], actions: readonly string[]): Generator<string> {
  for (const step of allSteps(steps)) {
    const { step_id, kind, description, action } = step;
    if (action === undefined ? kind === 'review' : actions.includes(action)) continue;
    const meant = actions.find((one) =>
      [action ?? '', step_id, description].some((text) => wordsOf(text).startsWith(wordsOf(one))),
    );
    if (!meant || allSteps(step.steps ?? []).some((inner) => inner.action === meant)) continue;
    const field = step.steps ? 'the "action" of one of its steps' : 'its "action"';
    yield `step "${step_id}": set ${field} to exactly "${meant}", or reword it if it does no such thing.`;
  }
}

function refuseAny(faults: string[]): void {
  if (faults.length > 0) throw new Error(faults.slice(0, FAULTS_SHOWN).join('\n'));
}

function checkedSteps(fields: unknown, request: PlanRequest): PlanStep[] {
  const written = parseInput(planSchema, fields).steps;
  refuseAny([...offerFaults(written, request)]);
  const steps = checkPlan(written);
  refuseAny([...staffingFaults(steps, request), ...actionFaults(steps, request.actions)]);
  return steps;
}

export function readPlan(printed: string, request: PlanRequest): { steps: PlanStep[] } {
  const answer = Answer.from(printed);
  const found = required('steps', objectWith('steps', answer) ?? listIn(answer));
  return { steps: checkedSteps(withoutNulls(fieldsOf(found, NAMES)), request) };
}

/** Declaring the goal met ends the mission, so it is read as strictly as an approval. */
function refuseDoubtfulEnd(answer: Answer, found: Found, { steps }: ReflectionRequest): void {
  const isDenied = GOAL_NOT_MET.test(found.place === 'marked' ? found.text : answer.text);
  const memos = steps.map(({ memo = '' }) => memo);
  const doubt = isDenied ? 'the answer also says that it is not' : doubtAbout(answer, found, memos);
  if (doubt) throw new Error(`The judgement that the goal is met is unclear: ${doubt}. ${HOW_TO_END}`);
}

export function readReflection(printed: string, request: ReflectionRequest): Reflection {
  const answer = Answer.from(printed);
  const found = required('goalMet', objectWith('goalMet', answer));
  const fields = withoutNulls(fieldsOf(found, NAMES));
  const judgement = parseInput(judgementSchema, fields);
  if (judgement.goalMet) refuseDoubtfulEnd(answer, found, request);
  const hasSteps = Array.isArray(fields.steps) ? fields.steps.length > 0 : fields.steps !== undefined;
  if (judgement.goalMet || !hasSteps) return judgement;
  const steps = checkedSteps(fields, request);
  const vetted = vetProposal(steps, request.firstPlan);
  if ('declined' in vetted) throw new Error(`The plan cannot replace the first plan: ${vetted.declined}`);
  return { ...judgement, steps };
}
