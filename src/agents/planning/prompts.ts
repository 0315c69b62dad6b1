/** What a planner is asked, whether it is a model or a command. */
import type { PlanRequest, ReflectionRequest } from '../../node/ports/planner.js';
import type { PlanStep } from '../../rules/chain/plan.js';
import { FORMS, MARK, marked } from '../answers/forms.js';
import { cut, fewEnough, fitted } from '../cutting.js';
import { fenced } from '../fences.js';
import { DATA_NOTE } from '../prompt.js';
import { MAX_PLANNED_ROUNDS, MAX_PLANNED_STEPS } from './offered-steps.js';
import { staffOf } from './staffing.js';

export interface Refusal {
  answer: string;
  faults: string;
}

const LATEST_EVIDENCE = 5;
const ACTIONS_CHARS = 20_000;

const PLAN_FORM = `Plan only: do none of the work, and change nothing. End with one fenced block of JSON marked \`${MARK}\`, in this form, where LIST is the list of steps. Write nothing after it.

${marked(FORMS.plan)}`;

const REFLECTION_FORM = `Judge and plan only: do none of the work, and change nothing. Say that the goal is met only if the results show that all of it is, since that ends the mission. If it is not, give the steps of the next cycle, which should build on what was learnt. They must keep the first plan's steps that have an action, and as many reviews. Leave them out to run the first plan again.

End with one fenced block of JSON marked \`${MARK}\`, in this form, where LIST is the list of steps. Write nothing after it.

${marked(FORMS.reflection)}`;

const CONTROL_FLOW = `

Where the work depends on what an earlier step finds, these fields decide it as the plan runs. Otherwise leave them out.

- \`output\`: a JSON Schema for data that the step must return. Keep to type, properties, required, items, enum and maxItems, and describe every field that an expression reads.
- \`when\`: an expression. If it is false the step is skipped, and so is any that depends only on skipped steps. For example: size(steps.list.output) > 20
- \`for_each\`: a list, or an expression that gives one. The step is done once for each item, and its agent is given the item. A step that depends on it gets every result. For example: steps.list.output.filter(bug, bug.severity == 'high')
- \`max_parallel\`: beside \`for_each\`, how many items may be under way at once.
- \`steps\`: a list of steps, which makes this one a group. With \`for_each\`, each item goes through all of them. \`action\` and \`output\` go on the steps inside, whose \`depends_on\` name one another.
- \`repeat\`: \`{"until": "output.score >= 8", "max": 3}\` does the step in rounds, each given the one before, until the expression holds of a round's output. It fails after \`max\` rounds, which is at most ${MAX_PLANNED_ROUNDS}.

An expression is a string of CEL. It can read steps.ID.output and steps.ID.status of the steps that its own step depends on, and within \`for_each\` also item and index. Give those steps IDs of letters, digits and underscores. Nothing is substituted into a description. Every item costs an agent's work, so give a list its maxItems.`;

function reviewRule(request: PlanRequest): string {
  const reviewers = staffOf(request).length - 1;
  if (request.allowSelfReview) return 'Review the work that matters most.';
  if (reviewers < 1) return 'Plan no review: nobody may review their own work, and there is no second agent.';
  return `Review the work that matters most. Nobody reviews their own work, so a step can have at most ${reviewers} of them.`;
}

function actionRule({ actions }: PlanRequest): string {
  const rule = 'one word, on a step that has an effect beyond the work itself, such as publishing, sending or paying.';
  if (actions.length === 0) return `${rule} A person may have to approve it first.`;
  return `${rule} A step that does any of these must carry that exact name: ${cut(JSON.stringify(actions), ACTIONS_CHARS)}.`;
}

const EDITS =
  '\n- `edits`: true for each step that is to change the files of the git repository. What other steps change is not kept. ' +
  'Each step has its own copy, with the work of the steps before it. Join parallel edits in a step of the kind merge, before any review of them together.';

function howToPlan(request: PlanRequest): string {
  return `Use as few steps as the goal needs: usually 2 to 8, and never over ${MAX_PLANNED_STEPS}. Steps that do not depend on each other run at the same time. An agent sees only the goal, its own step and the results of that step's dependencies. End with a step that delivers what the goal asks for, or with its review.

A step is a JSON object with these fields and no others. Only the first two are required.

- \`step_id\`: a short name that no other step has.
- \`description\`: what to do, and what to hand on.
- \`depends_on\`: the IDs of the steps whose results it needs. They must form no cycle.
- \`kind\`: task (the default), synthesis, merge, verification or review. A review approves or sends back the steps that it depends on, so no step is needed for revising. ${reviewRule(request)}
- \`requirements\`: \`{"capabilities": ["..."]}\`, to give the step to an agent that suits it. One of the agents listed must have them all.
- \`action\`: ${actionRule(request)}${request.hasRepository ? EDITS : ''}${request.isPlain ? '' : CONTROL_FLOW}`;
}

function listing(title: string, items: readonly unknown[]): string[] {
  return items.length > 0 ? [`## ${title}`, fenced(items.map((item) => JSON.stringify(item)).join('\n'))] : [];
}

function situation(request: PlanRequest): string[] {
  const { frontier = [], hypotheses = [] } = request.learnt ?? {};
  return [
    '# Goal',
    request.goal,
    DATA_NOTE,
    ...listing(
      'The agents, one to a line',
      staffOf(request).map((capabilities) => ({ capabilities })),
    ),
    ...listing('Frontier: what is promising or still open', frontier),
    ...listing(
      'Hypotheses',
      hypotheses.map((one) => ({ ...one, evidence: one.evidence.slice(-LATEST_EVIDENCE) })),
    ),
  ];
}

function promptFrom(data: string[], task: string[], refusal: Refusal | undefined, maxChars: number): string {
  const mending = refusal
    ? ['## Your last answer', fenced(refusal.answer), '## Why it was refused', fenced(refusal.faults)]
    : [];
  const again = refusal ? ['Mend those faults, and give the whole answer again.'] : [];
  return `${[fitted([...data, ...mending], maxChars), ...task, ...again].join('\n\n')}\n`;
}

export function planPrompt(request: PlanRequest, refusal: Refusal | undefined, maxChars: number): string {
  const scope = request.learnt
    ? 'Plan the first cycle of a mission toward the goal. Later cycles will build on it.'
    : 'Break the goal into steps for these agents.';
  const task = ['## Your task: plan', scope, howToPlan(request), '## How to answer', PLAN_FORM];
  return promptFrom(situation(request), task, refusal, maxChars);
}

/** `reviews` was filled in when the plan was stored, and is not among the fields that a planner is told of. */
function withoutSubjects({ reviews = [], steps, ...step }: PlanStep): PlanStep {
  return { ...step, depends_on: [...new Set([...step.depends_on, ...reviews])], steps: steps?.map(withoutSubjects) };
}

export function reflectionPrompt(request: ReflectionRequest, refusal: Refusal | undefined, maxChars: number): string {
  const results = request.steps.map(({ memo, ...step }) => fenced(`${JSON.stringify(step)}\n${memo ?? ''}`.trim()));
  const data = [
    ...situation(request),
    ...listing("The mission's first plan", request.firstPlan.map(withoutSubjects)),
    `## The steps of cycle ${request.cycle}, each with its result`,
    ...fewEnough(results, maxChars / 2),
  ];
  const scope = `Cycle ${request.cycle} of a mission has ended. Judge whether the goal is met, and if not, plan the next.`;
  const task = ['## Your task: reflect', scope, howToPlan(request), '## How to answer', REFLECTION_FORM];
  return promptFrom(data, task, refusal, maxChars);
}
